/* Hooks just after the calls whose end may show nowhere else. See exits.h. */
#include "code/arch.h"
#include "plan/exits.h"

struct return_site {
	const struct transfer *call;
	uint32_t function; /* that the site is for */
	uint16_t result_parts;
	bool is_its_end; /* whenever the call returns */
};

/* Only so that the code after such a call, which belongs to another path, need not be patched. */
bool never_returns(const char *name)
{
	static const char *const names[] = {
		"abort",
		"exit",
		"_exit",
		"_Exit",
		"quick_exit",
		"pthread_exit",
		"longjmp",
		"_longjmp",
		"siglongjmp",
		"__longjmp_chk",
		"__assert_fail",
		"__stack_chk_fail",
		"__cxa_throw",
		"__cxa_rethrow",
		"__cxa_bad_cast",
		"__cxa_bad_typeid",
		"_Unwind_Resume",
		"_ZSt9terminatev",
		"__cxa_throw_bad_array_new_length",
	};

	return is_one_of(name, names, COUNT_OF(names)) ||
	       (starts_with(name, "_ZSt") &&
	        starts_with(name + 4 + strspn(name + 4, "0123456789"), "__throw_"));
}

static void list_return(struct draft *draft, uint32_t at, uint32_t site)
{
	draft->failed |= !ARRAY_PUSH(&draft->edit.returns, (struct plan_return){ at, site });
}

/* mold's entries first load their number, which lazy binding needs. */
static bool only_jumps(const struct code_map *map, uint32_t linkage_entry)
{
	const struct code *code = code_map_segment_at(map, linkage_entry);
	struct instruction first;

	return decode(code, skip_landing_mark(code, linkage_entry), &first) &&
	       first.flow == FLOW_INDIRECT_JUMP;
}

/* The call then passes neither the PLT nor the test of whether its return site has a hook. */
static void reroute_direct_call(struct exit_job *job, const struct return_site *wanted)
{
	struct draft *draft = job->draft;
	const struct plan_function *function = &draft->functions.items[wanted->function];
	const struct transfer *call = wanted->call;
	uint32_t *thunk = &job->endings[wanted->function].direct_thunk, slot;

	if (wanted->function < draft->local_count || !function->may_be_ordered ||
	    call->flow != FLOW_CALL || call->size != LONG_JUMP ||
	    (code_map_marks_at(&draft->map, call->at) & MARK_FIXED) ||
	    import_behind(draft, call, &slot) != wanted->function ||
	    !only_jumps(&draft->map, call->target))
		return;
	if (!*thunk)
		*thunk = put_direct_thunk(
			&draft->edit, slot,
			add_site(&draft->edit, SITE_ENTRY, wanted->function, SITE_MAY_BE_ORDERED),
			function->id);
	draft->failed |= *thunk && !ARRAY_PUSH(&job->direct_calls,
	                                       (struct reroute){ { call->at, call->at + call->size,
	                                                           slot, REFERENCE_CALL },
	                                                         *thunk,
	                                                         wanted->function });
}

static void patch_return_site(struct exit_job *job, const struct extent *host,
                              const struct return_site *wanted)
{
	struct draft *draft = job->draft;
	uint32_t at = wanted->call->at + wanted->call->size;
	bool is_exclusive;

	if (code_map_skip_padding(&draft->map, at, host->end) == host->end) {
		list_return(draft, at, NEVER_RETURNS);
		return;
	}

	/* Where longjmp may arrive, a landing mark follows the call. */
	uint32_t hook_at = skip_landing_mark(code_map_segment_at(&draft->map, at), at);
	if (hook_at >= host->end ||
	    !rewriter_move_return(&draft->rewriter, hook_at, &is_exclusive)) {
		job->endings[wanted->function].may_be_lost = true;
		return;
	}
	is_exclusive &= hook_at == at ||
	                !(code_map_marks_at(&draft->map, at) & (MARK_PINNED | MARK_TARGET));

	bool is_its_end = wanted->is_its_end && is_exclusive;
	bool has_live_flags = is_exclusive
	                              ? wanted->call->flags_are_read
	                              : code_map_flags_use(&draft->map, at, false) != FLAGS_SET;
	unsigned flags = (is_its_end ? 0 : SITE_IF_AWAITED) |
	                 (has_live_flags && !ALL_HOOKS_KEEP_FLAGS ? SITE_KEEPS_FLAGS : 0);
	uint32_t site =
		ending_site(job, wanted->function,
	                    is_its_end ? ENDING_RETURN : ENDING_AWAITED_RETURN, SITE_RETURN, flags);
	if (!draft->edit.failed)
		draft->edit.sites.items[site].result_parts |= wanted->result_parts;
	rewriter_add_hook(&draft->rewriter,
	                  (struct hook_call){ hook_at, site, .time = HOOK_AT_RETURN });
	list_return(draft, at, site);
	if (is_its_end)
		reroute_direct_call(job, wanted);
}

/* `anything` sums up all functions that an indirect call may lead to. */
static void consider_call(struct exit_job *job, const struct extent *host,
                          const struct transfer *call, const struct ending *anything)
{
	struct draft *draft = job->draft;
	const struct extent *target =
		call->flow == FLOW_CALL ? code_map_function_at(&draft->map, call->target) : NULL;
	uint32_t slot,
		callee = target ? draft_index_of(draft, target) : import_behind(draft, call, &slot);
	uint32_t host_owner = job->endings[draft_index_of(draft, host)].owner;

	if (target ? is_thunk(&draft->map, target)
	           : callee == NO_FUNCTION && call->flow == FLOW_INDIRECT_CALL) {
		uint32_t function = host_owner ? host_owner - 1 : draft_index_of(draft, host);

		if (anything->ends_at_caller && (host_owner || draft->traces_library_calls))
			patch_return_site(job, host,
			                  &(struct return_site){ call, function,
			                                         anything->return_parts, false });
		return;
	}
	if (callee == NO_FUNCTION)
		return;
	callee = job->endings[callee].owner ? job->endings[callee].owner - 1 : callee;

	const struct ending *ending = &job->endings[callee];
	const struct plan_function *function = &draft->functions.items[callee];
	if (!ending->ends_at_caller && !ending->has_failed)
		return;
	if (!target &&
	    never_returns(draft->module->file->imports.items[callee - draft->local_count].name))
		list_return(draft, call->at + call->size, NEVER_RETURNS);
	else
		patch_return_site(
			job, host,
			&(struct return_site){
				call, callee, ending->return_parts,
				function->id && (function->flags & FUNCTION_ENDS_AT_CALLER) });
}

static int by_end(const void *left, const void *right)
{
	return COMPARE(((const struct reroute *)left)->reference.end,
	               ((const struct reroute *)right)->reference.end);
}

void patch_return_sites(struct exit_job *job)
{
	struct draft *draft = job->draft;
	struct ending anything = { 0 };

	for (const struct ending *ending = job->endings;
	     ending < job->endings + draft->functions.count; ending++) {
		if (ending->ends_at_caller || ending->has_failed) {
			anything.ends_at_caller = true;
			anything.return_parts |= ending->return_parts;
		}
	}
	FOR_EACH(host, &draft->map.functions)
		FOR_EACH_TRANSFER(transfer, &draft->map, host)
	if (!host->is_frozen && anything.ends_at_caller &&
	    (transfer->flow == FLOW_CALL || transfer->flow == FLOW_INDIRECT_CALL))
		consider_call(job, host, transfer, &anything);
	FOR_EACH(call, &job->direct_calls)
		draft->failed |= !ARRAY_PUSH(&draft->rewriter.reroutes, *call);
	if (job->direct_calls.count)
		ARRAY_SORT(&draft->rewriter.reroutes, by_end);
}
