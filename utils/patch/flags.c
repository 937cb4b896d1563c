/* Where the CPU's flags pass between functions, as they may in assembly. Hooks there keep them. */
#include "patch/doubts.h"

enum {
	FLAGS_LOOKAHEAD = 12,
};

enum flags_use code_map_flags_use(const struct code_map *map, uint32_t address,
                                  bool stops_at_change)
{
	struct instruction next;

	for (int step = 0; step < FLAGS_LOOKAHEAD && code_map_decode(map, address, &next); step++) {
		if (next.flags_use == FLAGS_READ || next.flags_use == FLAGS_SET)
			return next.flags_use;
		if (next.flags_use == FLAGS_UNREAD && stops_at_change)
			return FLAGS_SET;
		if (next.flow != FLOW_JUMP && (!falls_through(&next) || next.flow == FLOW_BRANCH))
			break;
		address = next.flow == FLOW_JUMP ? next.target : end_of(&next);
	}
	return FLAGS_UNREAD;
}

bool code_map_takes_flags(const struct code_map *map, const struct extent *function)
{
	return function->returns_flags ||
	       code_map_flags_use(map, function->start, true) == FLAGS_READ;
}

static bool mark_returning(struct extent *function)
{
	bool is_news = function && !function->returns_flags;

	if (is_news)
		function->returns_flags = true;
	return is_news;
}

/* Returns whether it has marked another function. */
static bool pass_on(struct code_map *map, const struct extent *function)
{
	bool has_grown = false;

	FOR_EACH_TRANSFER(transfer, map, function)
	{
		transfer->flags_are_read |= transfer->flags_go_on;
		if (transfer->flow == FLOW_CALL ? transfer->flags_are_read
		                                : transfer->flow <= FLOW_BRANCH)
			has_grown |= mark_returning(code_map_function_at(map, transfer->target));
	}
	return has_grown;
}

/* Returns whether it reads the flags of a callee that is not known. */
static bool mark_callees(struct code_map *map, const struct extent *caller)
{
	bool reads_unknown = false;

	FOR_EACH_TRANSFER(call, map, caller)
	{
		uint32_t end = call->at + call->size;

		if (call->flags_go_on)
			call->flags_are_read = code_map_flags_use(map, end, true) == FLAGS_READ;
		if (!call->flags_are_read)
			continue;
		if (call->flow == FLOW_CALL)
			mark_returning(code_map_function_at(map, call->target));
		else /* unless the callee never returns, and the reader belongs to another path */
			reads_unknown |= !call->target && !(code_map_marks_at(map, end) &
			                                    (MARK_TARGET | MARK_FIXED));
	}
	return reads_unknown && !caller->is_unsound;
}

void code_map_follow_flags(struct code_map *map)
{
	bool reads_unknown = false;

	FOR_EACH(function, &map->functions)
		reads_unknown |= mark_callees(map, function);
	FOR_EACH(function, &map->functions)
		function->returns_flags |=
			reads_unknown && !function->is_called && !function->is_fragment;
	for (bool has_grown = true; has_grown;) {
		has_grown = false;
		FOR_EACH(function, &map->functions)
			has_grown |= function->returns_flags && pass_on(map, function);
	}
}
