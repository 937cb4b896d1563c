#include "plan/wait_sites.h"

#include "code/arch.h"
#include "old_calls.h"
#include "protocol/wait.h"

typedef void (*place_visitor)(struct draft *draft, struct extent *function, uint32_t at);

static bool is_wanted(const struct draft *draft)
{
	return draft->planner->settings.records_waits &&
	       (draft->module->file->is_libc || draft->has_hooks);
}

/* A loop may keep the number of futex in another register. */
static bool may_wait(const struct code_map *map, const struct extent *function, uint32_t at)
{
	struct code code = { code_at(code_map_segment_at(map, at), function->start),
		             function->start, function->end };

	return operation_of(successor_of_call(system_call_number(&code, at))) ||
	       loads_number(&code, SYS_futex);
}

const place_list *draft_system_calls(struct draft *draft)
{
	const struct module_file *file = draft->module->file;

	if (draft->system_calls.count || !(file->is_libc || is_wanted(draft)))
		return &draft->system_calls;
	FOR_EACH(segment, &file->elf->segments) {
		const struct code code = module_code(file, segment);

		for (uint32_t at = code.start; at < code.end && next_system_call(&code, &at); at++)
			draft->failed |= !ARRAY_PUSH(&draft->system_calls, at);
	}
	return &draft->system_calls;
}

static void visit_system_calls(struct draft *draft, bool visits_all, place_visitor visit)
{
	const place_list *calls = draft_system_calls(draft);

	FOR_EACH(at, calls) {
		struct extent *function = code_map_function_at(&draft->map, *at);

		if (function && (visits_all || may_wait(&draft->map, function, *at)))
			visit(draft, function, *at);
	}
}

/*
 * From glibc 2.41, the calls that a cancellation may end are all made by one wrapper, which must
 * stay as it is. Its callers get the hooks. They make the system call themselves while the process
 * has one thread.
 */
static void visit_users_of_wrapper(struct draft *draft, place_visitor visit)
{
	const struct code_map *map = &draft->map;
	const struct code *code = code_map_segment_at(map, draft->cancel_wrapper);

	FOR_EACH_REFERENCE(reference, code, REFERENCE_CALL) {
		struct extent *caller = reference.target == draft->cancel_wrapper
		                                ? code_map_function_at(map, reference.at)
		                                : NULL;

		if (!caller)
			continue;
		visit(draft, caller, reference.at);
		FOR_EACH(at, &draft->system_calls)
			if (*at >= caller->start && *at < caller->end)
				visit(draft, caller, *at);
	}
}

static void visit_waits(struct draft *draft, place_visitor visit)
{
	visit_system_calls(draft, false, visit);
	if (draft->cancel_wrapper)
		visit_users_of_wrapper(draft, visit);
}

static void note_wrapper(struct draft *draft, struct extent *function, uint32_t at)
{
	if (is_cancellable_syscall(code_map_segment_at(&draft->map, at), function->start,
	                           function->end))
		draft->cancel_wrapper = function->start;
}

static void sweep_place(struct draft *draft, struct extent *function, uint32_t at)
{
	(void)at;
	code_map_sweep(&draft->map, function);
}

void sweep_for_waits(struct draft *draft)
{
	if (draft->module->file->is_libc)
		visit_system_calls(draft, true, note_wrapper);
	if (is_wanted(draft) && !draft->is_mapped_whole)
		visit_waits(draft, sweep_place);
}

static void add_hook(struct draft *draft, uint32_t at, enum hook_time time, enum site_kind kind,
                     unsigned flags)
{
	if (!draft->wait_function) {
		draft->failed |= !ARRAY_PUSH(&draft->functions,
		                             (struct plan_function){ .flags = FUNCTION_IS_PROBE });
		draft->wait_function = (uint32_t)draft->functions.count;
	}
	rewriter_add_hook(&draft->rewriter,
	                  (struct hook_call){ at,
	                                      add_site(&draft->edit, kind, draft->wait_function - 1,
	                                               flags | SITE_KEEPS_FLAGS),
	                                      .time = time });
}

/* Other code may pass this hook too. The runtime tells that by the stack pointer. */
static bool hook_end(struct draft *draft, uint32_t end)
{
	bool is_exclusive;

	if (!rewriter_move_return(&draft->rewriter, end, &is_exclusive))
		return false;
	add_hook(draft, end, HOOK_AT_RETURN, SITE_AFTER_WAIT, 0);
	return true;
}

void draft_end_of_wait(struct draft *draft, uint32_t end)
{
	if (end && is_wanted(draft))
		hook_end(draft, end);
}

static void hook_place(struct draft *draft, struct extent *function, uint32_t at)
{
	struct instruction call, before;

	if (function->is_frozen || !code_map_decode(&draft->map, at, &call) ||
	    map_get(&draft->wait_places, at))
		return;
	draft->failed |= !map_set(&draft->wait_places, at, true);
	if (call.flow == FLOW_CALL) {
		if (rewriter_move(&draft->rewriter, at) && hook_end(draft, end_of(&call)))
			add_hook(draft, at, HOOK_AT_EXECUTION, SITE_BEFORE_WAIT, SITE_AT_WRAPPER);
	} else if (call.flow == FLOW_SYSCALL &&
	           (code_map_marks_at(&draft->map, at) & MARK_RUN_INTO) &&
	           code_map_decode_before(&draft->map, at, &before) &&
	           rewriter_move(&draft->rewriter, before.address) &&
	           hook_end(draft, end_of(&call))) {
		add_hook(draft, at, HOOK_BEFORE_FIXED, SITE_BEFORE_WAIT, 0);
	}
}

void draft_waits(struct draft *draft)
{
	if (is_wanted(draft))
		visit_waits(draft, hook_place);
}
