#include "plan/exits.h"

#include "plan/instrumented.h"
#include "plan/late_exits.h"
#include "scan.h"

enum {
	TABLE_STEPS = 3,   /* instructions in which a table is read, the jump included */
	SWITCH_STEPS = 16, /* the same for switching to another stack */
};

static struct plan_function *planned(const struct exit_job *job, uint32_t function)
{
	return &job->draft->functions.items[function];
}

static bool is_hooked(const struct exit_job *job, uint32_t function)
{
	const struct draft *draft = job->draft;

	return planned(job, function)->id &&
	       (function >= draft->local_count ||
	        draft->module->choices[function].hooking != HOOKING_BY_NAME);
}

/* The function that stands for this code. */
static uint32_t owner_of(const struct exit_job *job, uint32_t function)
{
	return job->endings[function].owner ? job->endings[function].owner - 1 : function;
}

static void add_edge(struct exit_job *job, uint32_t from, uint32_t to, bool is_unhooked)
{
	if (from != to)
		job->draft->failed |=
			!ARRAY_PUSH(&job->edges, (struct edge){ from, to, is_unhooked });
}

static void add_library_jump(struct exit_job *job, uint32_t from, uint32_t import)
{
	job->draft->failed |= !ARRAY_PUSH(&job->library_jumps, (struct edge){ from, .to = import });
}

static void adopt(struct exit_job *job, uint32_t code, uint32_t owner)
{
	job->endings[code].owner = owner + 1;
	job->draft->failed |= !ARRAY_PUSH(&job->pending, code);
}

/* A function that is not hooked itself ends only the calls that have jumped to it. */
static unsigned condition_of(const struct exit_job *job, uint32_t owner)
{
	return is_hooked(job, owner) ? 0 : SITE_IF_AWAITED;
}

static void hook_instruction(struct exit_job *job, uint32_t owner, struct hook_call hook)
{
	hook.time = HOOK_AT_EXECUTION;
	if (rewriter_move(&job->draft->rewriter, hook.at))
		rewriter_add_hook(&job->draft->rewriter, hook);
	else
		job->endings[owner].has_failed = true;
}

static void patch_exit(struct exit_job *job, uint32_t owner, uint32_t at)
{
	hook_instruction(job, owner,
	                 (struct hook_call){ at, .site = planned(job, owner)->exit_site });
}

/* `may_stay` says that the jump may also lead to a label of the function's own. */
static void patch_jump_away(struct exit_job *job, uint32_t owner, uint32_t at, uint32_t slot,
                            bool may_stay)
{
	unsigned flags = condition_of(job, owner) | (may_stay ? SITE_KEEPS_FLAGS : 0);

	job->endings[owner].ends_at_caller = true;
	hook_instruction(job, owner,
	                 (struct hook_call){
				 at,
				 ending_site(job, owner, ENDING_TAIL_JUMP, SITE_TAIL_JUMP, flags),
				 .target_slot = slot });
}

static bool reads_table(const struct code_map *map, uint32_t at)
{
	struct instruction step;
	bool is_known = code_map_decode(map, at, &step);

	for (int i = 0; is_known && i < TABLE_STEPS && !step.adjusts_stack; i++) {
		if (step.is_indexed)
			return true;
		is_known = (code_map_marks_at(map, step.address) & MARK_RUN_INTO) &&
		           code_map_decode_before(map, step.address, &step);
	}
	return false;
}

enum stack_change {
	SAME_STACK,
	LONG_JUMP_MADE, /* the stack pointer is loaded, and nothing more: as by __builtin_longjmp */
	STACK_SWITCHED, /* registers are then taken from that stack */
};

static enum stack_change stack_change_before(const struct code_map *map, uint32_t at)
{
	struct instruction step = { .address = at };
	bool has_popped = false;

	for (int i = 0;
	     i < SWITCH_STEPS && (code_map_marks_at(map, step.address) & MARK_RUN_INTO) &&
	     code_map_decode_before(map, step.address, &step);
	     i++) {
		if (step.switches_stack)
			return has_popped ? STACK_SWITCHED : LONG_JUMP_MADE;
		has_popped |= step.adjusts_stack;
	}
	return SAME_STACK;
}

/* A jump whose target is known only as it runs may be a tail call, a switch, or even a return. */
static void patch_computed_jump(struct exit_job *job, uint32_t owner, const struct extent *code,
                                const struct transfer *jump)
{
	const struct draft *draft = job->draft;
	bool may_stay = code->has_labels || code->is_doubtful || code->is_fragment;
	struct frame_row row = { 0 };
	struct instruction before;
	bool is_by_stack_pointer =
		frame_row_at(draft_symbol_of(draft, code), jump->at - code->start, &row) &&
		row.base_register == DWARF_STACK_POINTER;
	bool follows_epilogue =
		code_map_decode_before(&draft->map, jump->at, &before) && before.adjusts_stack;

	enum stack_change change = stack_change_before(&draft->map, jump->at);

	if (change == LONG_JUMP_MADE)
		return;
	planned(job, owner)->flags |= FUNCTION_MAKES_TAIL_CALLS;
	if (change == STACK_SWITCHED ||
	    (is_by_stack_pointer && row.offset + sizeof(uint64_t) == ENTRY_FRAME_OFFSET))
		job->endings[owner].has_failed = true; /* it may have popped a return address */
	else if (!may_stay || follows_epilogue)
		patch_jump_away(job, owner, jump->at, 0, false);
	else if (is_by_stack_pointer && row.offset == ENTRY_FRAME_OFFSET &&
	         !reads_table(&draft->map, jump->at))
		patch_jump_away(job, owner, jump->at, 0, true);
}

static void follow_jump_to_function(struct exit_job *job, uint32_t owner, uint32_t at,
                                    uint32_t target)
{
	const struct code_map *map = &job->draft->map;
	bool needs_hook = !job->endings[target].owner || !is_hooked(job, owner_of(job, target));
	bool keeps_flags = needs_hook && code_map_takes_flags(map, &map->functions.items[target]);

	if (!job->endings[target].owner)
		job->endings[target].owner = target + 1;
	add_edge(job, owner, owner_of(job, target),
	         !is_hooked(job, target) && (!needs_hook || !is_hooked(job, owner)));
	if (needs_hook && is_hooked(job, owner))
		hook_instruction(
			job, owner,
			(struct hook_call){
				at,
				.site = ending_site(
					job, owner_of(job, target), ENDING_JUMP_TO, SITE_TAIL_JUMP,
					SITE_END_IS_SEEN | (keeps_flags ? SITE_KEEPS_FLAGS : 0)) });
}

static bool leads_into_body(const struct exit_job *job, const struct transfer *transfer,
                            const struct extent *target)
{
	return target && transfer->flow != FLOW_CALL &&
	       (target->is_fragment || target->start != transfer->target || !transfer->size ||
	        transfer->passes_no_entry ||
	        (draft_symbol_of(job->draft, target)->flags & SYMBOL_IN_FOREIGN_FRAME));
}

static const struct extent *extent_behind(const struct exit_job *job,
                                          const struct transfer *transfer)
{
	return transfer->flow <= FLOW_BRANCH
	               ? code_map_function_at(&job->draft->map, transfer->target)
	               : NULL;
}

static void patch_jump(struct exit_job *job, uint32_t owner, const struct extent *code,
                       const struct transfer *jump)
{
	struct draft *draft = job->draft;
	const struct extent *target = extent_behind(job, jump);
	uint32_t slot = 0, import = target ? NO_FUNCTION : import_behind(draft, jump, &slot);
	struct instruction last;

	if (leads_into_body(job, jump, target)) {
		uint32_t to = owner_of(job, draft_index_of(draft, target));

		job->endings[to].is_shared |= !is_hooked(job, owner);
		add_edge(job, owner, to, true);
		return;
	}
	if (target && is_thunk(&draft->map, target)) {
		/* One that drops its own return address stands for a return. */
		if (code_map_decode_before(&draft->map, target->end - 1, &last) &&
		    last.adjusts_stack) {
			patch_exit(job, owner, jump->at);
			return;
		}
		target = NULL;
	}
	if (!target && !slot && (jump->flow == FLOW_INDIRECT_JUMP || extent_behind(job, jump))) {
		patch_computed_jump(job, owner, code, jump);
		return;
	}
	planned(job, owner)->flags |= FUNCTION_MAKES_TAIL_CALLS;
	if (import != NO_FUNCTION && !draft->is_hooked_elsewhere[import - draft->local_count])
		add_library_jump(job, owner, import);
	if (target)
		follow_jump_to_function(job, owner, jump->at, draft_index_of(draft, target));
	else if (import != NO_FUNCTION && is_hooked(job, import))
		add_edge(job, owner, import, false);
	else
		patch_jump_away(job, owner, jump->at, slot, false);
}

/* Adopts all code that the pending functions jump into, and that has no owner yet. */
static void adopt_bodies(struct exit_job *job, size_t first)
{
	const struct code_map *map = &job->draft->map;

	for (size_t i = first; i < job->pending.count; i++) {
		uint32_t code = job->pending.items[i];

		FOR_EACH_TRANSFER(transfer, map, &map->functions.items[code])
		{
			const struct extent *target =
				transfer->flow == FLOW_CALL ? NULL : extent_behind(job, transfer);

			if (leads_into_body(job, transfer, target) &&
			    !job->endings[draft_index_of(job->draft, target)].owner)
				adopt(job, draft_index_of(job->draft, target), owner_of(job, code));
		}
	}
}

static void patch_code(struct exit_job *job, uint32_t index)
{
	struct draft *draft = job->draft;
	const struct extent *code = &draft->map.functions.items[index];
	uint32_t owner = owner_of(job, index);
	struct plan_function *function = planned(job, owner);

	if (!(function->flags & FUNCTION_HAS_EXITS)) {
		bool returns_flags = draft->map.functions.items[owner].returns_flags;

		function->flags |= FUNCTION_HAS_EXITS;
		function->exit_site =
			add_site(&draft->edit, SITE_EXIT, owner,
		                 condition_of(job, owner) | (returns_flags ? SITE_KEEPS_FLAGS : 0));
	}
	if (code->is_unsound || code->is_frozen || code->runs_off_its_end ||
	    code->calls_itself_inside)
		job->endings[owner].has_failed = true;
	FOR_EACH_TRANSFER(transfer, &draft->map, code)
	{
		/* An older libgcc goes to a landing pad by loading the stack pointer and returning.
		 */
		if (transfer->flow == FLOW_RETURN &&
		    stack_change_before(&draft->map, transfer->at) == LONG_JUMP_MADE)
			job->endings[owner].has_failed = true;
		else if (transfer->flow == FLOW_RETURN)
			patch_exit(job, owner, transfer->at);
		else if (transfer->flow != FLOW_CALL && transfer->flow != FLOW_INDIRECT_CALL)
			patch_jump(job, owner, code, transfer);
		else if (transfer->passes_no_entry)
			job->endings[draft_index_of(draft, extent_behind(job, transfer))]
				.is_shared = true;
	}
}

/* The hooked functions come first. Each round then takes the functions that the last jumps to. */
static void patch_all_code(struct exit_job *job)
{
	for (uint32_t i = 0; i < job->draft->local_count; i++)
		if (is_hooked(job, i))
			adopt(job, i, i);
	for (size_t next = 0, next_edge = 0; next < job->pending.count;) {
		adopt_bodies(job, next);
		for (; next < job->pending.count; next++)
			patch_code(job, job->pending.items[next]);
		for (; next_edge < job->edges.count; next_edge++) {
			uint32_t target = job->edges.items[next_edge].to;
			struct ending *ending = &job->endings[target];

			if (target < job->draft->local_count && !is_hooked(job, target) &&
			    !(planned(job, target)->flags & FUNCTION_HAS_EXITS) &&
			    !ending->is_pending) {
				ending->is_pending = true;
				adopt(job, target, target);
			}
		}
	}
}

/* A library call may also be made by the tail jump of a function that has no hooks at all. */
static void follow_unowned_code(struct exit_job *job)
{
	struct draft *draft = job->draft;

	FOR_EACH(code, &draft->map.functions) {
		uint32_t from = draft_index_of(draft, code), slot;

		if (job->endings[from].owner)
			continue;
		FOR_EACH_TRANSFER(transfer, &draft->map, code)
		{
			if (transfer->flow == FLOW_CALL || transfer->flow == FLOW_INDIRECT_CALL ||
			    transfer->flow == FLOW_RETURN)
				continue;

			const struct extent *target = extent_behind(job, transfer);
			uint32_t to = target ? owner_of(job, draft_index_of(draft, target))
			                     : import_behind(draft, transfer, &slot);
			if (leads_into_body(job, transfer, target))
				job->endings[to].is_shared = true;
			if (to != NO_FUNCTION)
				add_edge(job, from, to, false);
			if (to != NO_FUNCTION && !target && is_hooked(job, to))
				add_library_jump(job, from, to);
		}
	}
}

static bool spread_along(struct exit_job *job, const struct edge *edge)
{
	struct ending *from = &job->endings[edge->from], *to = &job->endings[edge->to];
	bool has_failed = from->has_failed || (edge->is_unhooked && to->has_failed);
	/* Under a budget the target may lose its exits, and a return site must then show the end.
	 */
	bool ends_at_caller = from->ends_at_caller || to->ends_at_caller || to->has_failed ||
	                      job->draft->planner->settings.has_budget;
	uint16_t exit_parts = to->exit_parts | from->exit_parts;
	uint16_t return_parts = from->return_parts | to->return_parts;
	bool has_grown = has_failed != from->has_failed || ends_at_caller != from->ends_at_caller ||
	                 exit_parts != to->exit_parts || return_parts != from->return_parts;

	from->has_failed = has_failed;
	from->ends_at_caller = ends_at_caller;
	from->return_parts = return_parts;
	to->exit_parts = exit_parts;
	return has_grown;
}

static void spread_along_edges(struct exit_job *job)
{
	const struct draft *draft = job->draft;

	FOR_EACH(function, &draft->functions) {
		size_t index = (size_t)(function - draft->functions.items);
		struct ending *ending = &job->endings[index];
		size_t import = index - draft->local_count;

		ending->exit_parts = ending->return_parts =
			function->id ? function->result_parts : 0;
		if (import < draft->module->file->imports.count)
			ending->ends_at_caller = function->id || draft->is_hooked_elsewhere[import];
	}
	spread_until_stable(job, spread_along);
}

static uint32_t id_of(const struct draft *draft, uint32_t function)
{
	if (function >= draft->local_count)
		return draft->functions.items[function].id;
	return draft->module->first_function ? draft->module->first_function + function : 0;
}

static void conclude_functions(struct exit_job *job, size_t owned_edges)
{
	struct draft *draft = job->draft;
	struct planner *planner = draft->planner;

	for (size_t i = 0; i < owned_edges; i++) {
		const struct edge *edge = &job->edges.items[i];
		struct tail_call call = { id_of(draft, edge->from), id_of(draft, edge->to) };

		/* So may the code that it shares with another. */
		if (edge->is_unhooked)
			planned(job, edge->from)->flags |= FUNCTION_MAKES_TAIL_CALLS;
		if (call.from && call.to && !draft->module->has_reported)
			draft->failed |= !ARRAY_PUSH(&draft->tail_calls, call);
	}
	for (uint32_t i = 0; i < draft->local_count; i++) {
		struct plan_function *function = planned(job, i);

		if (job->endings[i].has_failed)
			function->flags |= FUNCTION_ENDS_AT_CALLER | FUNCTION_MAKES_TAIL_CALLS;
		if (!function->id)
			continue;

		struct traced_function *traced = &planner->functions.items[function->id];
		traced->makes_tail_calls = function->flags & FUNCTION_MAKES_TAIL_CALLS;
		traced->splits_stack = draft->map.functions.items[i].splits_stack;
	}
}

static void conclude_sites(struct exit_job *job)
{
	FOR_EACH(site, &job->draft->edit.sites) {
		if (site->kind == SITE_RETURN || site->kind > SITE_TAIL_JUMP)
			continue;
		site->result_parts = job->endings[site->function].exit_parts;
		if (site->kind == SITE_EXIT && job->endings[site->function].is_shared)
			site->flags |= SITE_IS_SHARED;
		if (job->endings[site->function].has_failed)
			site->flags &= (uint8_t)~SITE_END_IS_SEEN;
	}
}

void draft_exits(struct draft *draft)
{
	struct exit_job job = { draft, .endings = calloc(draft->functions.count + 1,
		                                         sizeof(struct ending)) };

	draft->failed |= !job.endings;
	if (!draft->failed) {
		patch_all_code(&job);

		size_t owned_edges = job.edges.count;
		follow_unowned_code(&job);
		spread_along_edges(&job);
		conclude_functions(&job, owned_edges);
		conclude_sites(&job);
		patch_return_sites(&job);
		ask_for_late_exits(&job);
	}
	free(job.endings);
	free(job.edges.items);
	free(job.library_jumps.items);
	free(job.direct_calls.items);
	free(job.pending.items);
}
