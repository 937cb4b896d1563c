/* The end of mapping: which bytes never run, and where the sweep cannot be trusted. */
#include "patch/doubts.h"

enum {
	MAX_PADDING = 256,
	MAX_DATUM = 64,
	SURE_HEAD = 16, /* no label of a computed jump lies this close to a function's start */
	ENTERED = MARK_PINNED | MARK_TARGET,
};

static void free_padding(struct code_map *map, uint32_t start, uint32_t end)
{
	for (uint32_t at = start; at < end; at++)
		*code_map_mark(map, at) = MARK_FREE;
	if (start < end && code_map_holds(map, end))
		*code_map_mark(map, end) &= ~MARK_RUN_INTO;
}

/* A block that no known way leads to is data, dead code, or the target of a computed jump. */
static void distrust_block(struct code_map *map, struct extent *function, uint32_t start)
{
	uint32_t end = start + 1;

	while (end < function->end &&
	       !((*code_map_mark(map, end) & MARK_START) && (*code_map_mark(map, end) & ENTERED)))
		end++;
	function->is_doubtful = true;
	if (!INSTRUCTIONS_HAVE_ONE_SIZE || !function->has_indirect_jump)
		code_map_fix(map, start, end);
}

/* vfork does so only to keep it from the child. */
static bool takes_return_address(const struct code_map *map, uint32_t callee)
{
	struct instruction next;

	if (!code_map_decode(map, skip_landing_mark(code_map_segment_at(map, callee), callee),
	                     &next) ||
	    !next.pops)
		return false;
	while (next.flow == FLOW_NEXT && code_map_decode(map, end_of(&next), &next))
		continue;
	return next.flow != FLOW_SYSCALL;
}

/* What follows the call may be the callee's argument. If it calls past that, the end is known. */
static void fix_inline_data(struct code_map *map, struct extent *caller,
                            const struct transfer *call)
{
	uint32_t start = call->at + call->size;
	bool skips_it = call->target >= start && call->target < caller->end;

	code_map_fix(map, start, skips_it ? call->target : caller->end);
	caller->is_unsound |= !skips_it;
}

static void follow_transfers(struct code_map *map, struct extent *source)
{
	/* A copy of the link, since new transfers move the array. */
	for (uint32_t next = source->first_transfer; next;) {
		struct transfer transfer = map->transfers.items[next - 1];
		bool is_direct_one = transfer.flow <= FLOW_BRANCH;
		struct extent *target =
			is_direct_one ? code_map_function_at(map, transfer.target) : NULL;
		bool is_inside = target && target->start != transfer.target;

		next = transfer.next;
		if (!target)
			continue;
		if (transfer.flow == FLOW_CALL) {
			code_map_pin(map, transfer.target);
			target->is_called |= !is_inside;
			source->calls_itself_inside |= is_inside && target == source;
			if (takes_return_address(map, transfer.target))
				fix_inline_data(map, source, &transfer);
		} else if (target != source) {
			target->is_branched_to |= !is_inside && transfer.flow == FLOW_BRANCH;
			source->jumps_into_later |= is_inside && target > source;
		}
	}
}

/* A part that leads back into a function belongs to it, however it is reached. */
static void join_fragment(struct code_map *map, struct extent *fragment)
{
	for (uint32_t next = fragment->first_transfer; next;) {
		struct transfer transfer = map->transfers.items[next - 1];
		struct extent *parent = transfer.flow == FLOW_JUMP || transfer.flow == FLOW_BRANCH
		                                ? code_map_function_at(map, transfer.target)
		                                : NULL;

		next = transfer.next;
		if (parent && !parent->is_fragment && parent->start != transfer.target) {
			code_map_add_transfer(
				map, parent,
				(struct transfer){ .target = fragment->start, .flow = FLOW_JUMP });
			parent->has_labels |= fragment->has_labels;
			fragment->has_labels |= parent->has_labels;
			return;
		}
	}
}

static void check_branch(struct code_map *map, const struct branch *branch)
{
	uint32_t at = branch->target;

	if (*code_map_mark(map, at) & MARK_START)
		return;

	struct extent *function = code_map_function_at(map, at);
	if (!function)
		return;

	uint32_t start = code_map_start_around(map, at);

	/* Otherwise there is no telling where the two ways of decoding meet again. */
	bool skips_prefix = start == at - 1 && is_past_prefix(code_map_segment_at(map, at), at);
	code_map_fix(map, start, skips_prefix ? at : function->end);
	function->is_unsound |= !skips_prefix;
}

static void check_mention(struct code_map *map, const struct mention *mention)
{
	struct extent *function = code_map_function_at(map, mention->target);
	unsigned marks = code_map_marks_at(map, mention->target);

	if (!function) {
		code_map_pin(map, mention->target); /* it is no padding, whatever it looks like */
		return;
	}
	if (mention->use == OPERAND_DATA) {
		code_map_fix(map, mention->target - MIN(mention->target, MAX_INSTRUCTION_SIZE - 1),
		             MIN(mention->target + MAX_DATUM, function->end));
		return;
	}
	if (mention->use == OPERAND_ADDRESS && mention->target != function->start) {
		const struct extent *source = code_map_function_at(map, mention->source);

		function->is_watched |=
			source != function && !source->is_fragment && !function->is_fragment;
		function->is_doubtful |= function->has_indirect_jump;
		if (!(marks & (ENTERED | MARK_RUN_INTO | MARK_AFTER_CALL)))
			distrust_block(map, function, mention->target);
	}
	code_map_pin_label(map, mention->target, NULL);
}

static void check_block_end(struct code_map *map, uint32_t at)
{
	struct extent *function = code_map_function_at(map, at - 1);
	uint32_t end = code_map_skip_padding(map, at, function->end);
	struct instruction last, next;

	/* -fsplit-stack goes on one byte past the return that follows a call. */
	if (end == at && code_map_decode(map, at - 1, &last) && last.flow == FLOW_RETURN &&
	    (*code_map_mark(map, at - 1) & MARK_AFTER_CALL)) {
		code_map_pin(map, at);
		function->splits_stack |= asks_for_stack(code_map_segment_at(map, at - 1), at - 1);
	}
	if (function->is_unsound || (code_map_marks_at(map, at) & MARK_FREE))
		return;
	free_padding(map, at, end);
	if (end < function->end && !(*code_map_mark(map, end) & ENTERED) &&
	    !(code_map_decode(map, end, &next) && next.flow == FLOW_TRAP))
		distrust_block(map, function, end);
}

static void fix_all_but_first_block(struct code_map *map, struct extent *function)
{
	struct instruction next;
	uint32_t at = function->start;

	for (bool runs_on = true;
	     runs_on && at < function->start + SURE_HEAD && code_map_decode(map, at, &next);
	     at = end_of(&next))
		runs_on = falls_through(&next);
	code_map_fix(map, at, function->end);
	code_map_scan(map, function->start, function->end);
}

/* A jump to a label does not know of a change to the stack, so no label follows one. */
static void pin_possible_labels(struct code_map *map, const struct extent *function)
{
	struct instruction previous = { 0 }, next;

	for (uint32_t at = function->start; at < function->end; at++) {
		if (!code_map_decode(map, at, &next))
			continue;
		if (at >= function->start + SURE_HEAD && !previous.adjusts_stack)
			code_map_pin(map, at);
		previous = next;
	}
}

static void free_padding_after(struct code_map *map, const struct extent *function)
{
	uint32_t next = function == &ARRAY_LAST(&map->functions) ? 0 : function[1].start;

	if (!function->runs_off_its_end && !function->is_unsound && next > function->end &&
	    next - function->end <= MAX_PADDING &&
	    code_map_skip_padding(map, function->end, next) == next)
		free_padding(map, function->end, next);
}

/* Without symbols, a part that was split off shows only by how it is reached and left. */
static bool seems_to_be_fragment(const struct extent *function)
{
	return function->is_unnamed && !function->is_called &&
	       (function->jumps_into_later || function->is_branched_to);
}

void code_map_end(struct code_map *map)
{
	FOR_EACH(function, &map->functions)
		follow_transfers(map, function);
	FOR_EACH(function, &map->functions)
		function->is_fragment |= seems_to_be_fragment(function);
	FOR_EACH(branch, &map->branches)
		check_branch(map, branch);
	FOR_EACH(mention, &map->mentions)
		check_mention(map, mention);
	FOR_EACH(function, &map->functions) {
		if (function->is_fragment)
			join_fragment(map, function);
		if (function->is_swept && function->is_unsound)
			fix_all_but_first_block(map, function);
	}
	FOR_EACH(at, &map->block_ends)
		check_block_end(map, *at);
	FOR_EACH(function, &map->functions) {
		if (function->is_swept)
			free_padding_after(map, function);
		if (function->is_doubtful)
			pin_possible_labels(map, function);
	}
	code_map_follow_flags(map);
}
