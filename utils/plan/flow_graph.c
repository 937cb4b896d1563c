#include "plan/flow_graph.h"

#include <stdatomic.h>

enum {
	MAX_EXCLUSIVE = 32, /* instructions from an exclusive load to its store */
	MAX_HEIRS = 64,     /* that are followed in search of a loop */
};

struct builder {
	struct flow_graph *graph;
	struct rewriter *rewriter;
	struct code_map *map;
	struct extent *function;
	size_t first; /* of its counters, among the rewriter's */
};

void flow_graph_free(struct flow_graph *graph)
{
	free(graph->blocks.items);
	free(graph->cases.items);
	*graph = (struct flow_graph){ 0 };
}

uint32_t flow_block_at(const struct flow_graph *graph, uint32_t address)
{
	size_t at = PARTITION_POINT(block, &graph->blocks, block->start < address);

	return at < graph->blocks.count && graph->blocks.items[at].start == address ? (uint32_t)at
	                                                                            : NO_FLOW_BLOCK;
}

/* Returns the address of its store, or 0 if code that may store could run on the way there. */
static uint32_t end_of_exclusive(const struct code_map *map, const struct instruction *load)
{
	struct instruction next = *load;

	for (int step = 0; step < MAX_EXCLUSIVE && code_map_decode(map, end_of(&next), &next) &&
	                   !(code_map_marks_at(map, next.address) & MARK_TARGET) &&
	                   falls_through(&next) && !is_call(&next);
	     step++)
		if (exclusive_use_of(&next) == EXCLUSIVE_STORE)
			return next.address;
	return 0;
}

static const char *why_it_is_in_doubt(const struct code_map *map, const struct extent *function)
{
	if (!function->is_swept || function->is_unsound)
		return "not all of its bytes are surely instructions";
	if (function->is_frozen || function->calls_itself_inside || function->splits_stack)
		return "its code must run where it is";
	/* Where any instruction has room for a door, each possible label has got one. */
	if (function->is_doubtful && !INSTRUCTIONS_HAVE_ONE_SIZE)
		return "not all ways into its code are known";
	FOR_EACH_INSTRUCTION(next, map, function) {
		bool is_mark = skip_landing_mark(code_map_segment_at(map, next.address),
		                                 next.address) != next.address;
		bool may_stay =
			next.is_fixed &&
			(is_mark || next.flow == FLOW_NOTHING || next.flow == FLOW_SYSCALL ||
		         next.flow == FLOW_TRAP || next.flow == FLOW_INDIRECT_CALL);

		if ((code_map_marks_at(map, next.address) & (MARK_FIXED | MARK_MOVED)) && !may_stay)
			return "some of its instructions cannot be moved";
		if (exclusive_use_of(&next) == EXCLUSIVE_LOAD && !end_of_exclusive(map, &next))
			return "a counter would come between an exclusive load and its store";
	}
	return NULL;
}

/* Only the function's own jumps lead past its doors. */
static bool is_outside_target(const struct code_map *map, uint32_t at)
{
	if (!(code_map_marks_at(map, at) & MARK_TARGET))
		return false;
	FOR_EACH_BRANCH_NEAR(branch, map, at)
	{
		if (branch->target == at && !is_inner_jump(map, branch->source, at))
			return true;
	}
	return false;
}

static struct flow_block begin_block(const struct code_map *map, const struct instruction *first,
                                     const struct flow_block *before)
{
	unsigned marks = code_map_marks_at(map, first->address);
	bool follows_fixed = before && before->end == first->address && !before->ends_moved &&
	                     (marks & MARK_RUN_INTO);
	struct flow_block block = {
		.start = first->address,
		.taken = NO_FLOW_BLOCK,
		.heir = NO_FLOW_BLOCK,
		.has_door = (marks & (MARK_PINNED | MARK_AFTER_CALL)) || follows_fixed,
		.door_users = (marks & MARK_AFTER_CALL) || follows_fixed ||
		              is_outside_target(map, first->address),
		.starts_moved = marks & MARK_MOVED,
	};

	block.is_padding = !block.starts_moved && first->flow == FLOW_NOTHING;
	return block;
}

static bool is_in_next_block(const struct flow_block *block, const struct instruction *next,
                             unsigned marks)
{
	return !block || block->end != next->address || block->flow >= FLOW_CALL ||
	       (marks & (MARK_PINNED | MARK_TARGET)) ||
	       (!block->ends_moved && (marks & MARK_MOVED));
}

static bool list_blocks(const struct builder *builder)
{
	struct flow_block *block = NULL;
	uint32_t exclusive_end = 0;

	FOR_EACH_INSTRUCTION(next, builder->map, builder->function) {
		unsigned marks = code_map_marks_at(builder->map, next.address);
		struct register_flow registers = register_flow_of(&next);

		if (is_in_next_block(block, &next, marks)) {
			struct flow_block begun = begin_block(builder->map, &next, block);

			if (!ARRAY_PUSH(&builder->graph->blocks, begun))
				return false;
			block = &ARRAY_LAST(&builder->graph->blocks);
		}
		if (exclusive_use_of(&next) == EXCLUSIVE_LOAD)
			exclusive_end = end_of_exclusive(builder->map, &next);
		if (next.flow == FLOW_CALL) {
			const struct extent *callee =
				code_map_function_at(builder->map, next.target);

			if (callee && code_map_takes_flags(builder->map, callee))
				registers.read |= FLAGS_REGISTER;
		}
		block->registers.read |= registers.read & ~block->registers.overwritten;
		block->registers.overwritten |= registers.overwritten;
		block->last = next.address;
		block->end = end_of(&next);
		block->instruction_count++;
		block->flow = next.flow;
		block->target = next.target;
		block->ends_moved = marks & MARK_MOVED;
		block->holds_monitor = next.address < exclusive_end;
	}
	return true;
}

static bool is_jump(const struct flow_block *block)
{
	return block->flow == FLOW_JUMP || block->flow == FLOW_BRANCH;
}

static bool follows_dead_end(const struct builder *builder, const struct flow_block *block)
{
	FOR_EACH_TRANSFER(call, builder->map, builder->function)
	{
		if (call->never_returns && call->at + call->size == block->start)
			return true;
	}
	return false;
}

/* False if a block's count would be unknown. */
static bool link_blocks(const struct builder *builder)
{
	struct flow_graph *graph = builder->graph;

	FOR_EACH(block, &graph->blocks) {
		const struct flow_block *next = flow_block_after(graph, block);

		if (is_jump(block) && is_inner_jump(builder->map, block->last, block->target) &&
		    (block->taken = flow_block_at(graph, block->target)) == NO_FLOW_BLOCK)
			return false;
		if (block->flow == FLOW_JUMP)
			block->heir = block->taken;
		else if (next && block->ends_moved &&
		         (block->flow < FLOW_CALL || block->holds_monitor))
			block->heir = (uint32_t)(next - graph->blocks.items);
		if (is_counted_by_next(block) && block->flow == FLOW_RETURN &&
		    follows_dead_end(builder, block))
			block->has_door = false;
		if (is_counted_by_next(block) &&
		    (block->flow >= FLOW_CALL || !next || !next->starts_moved))
			return false;
	}
	return true;
}

static void add_way_in(struct flow_graph *graph, uint32_t at, bool is_forward)
{
	if (at != NO_FLOW_BLOCK)
		graph->blocks.items[at].ways_in =
			graph->blocks.items[at].ways_in || !is_forward ? 2 : 1;
}

/* Only along edges that lead forward, so that one pass backward finds the sums. */
static void find_sums(struct flow_graph *graph)
{
	struct flow_block *blocks = graph->blocks.items;

	for (uint32_t at = 0; at < graph->blocks.count; at++) {
		if (blocks[at].has_door)
			add_way_in(graph, at, true);
		add_way_in(graph, blocks[at].taken, blocks[at].taken > at);
		if (flow_block_after(graph, &blocks[at]) &&
		    (blocks[at].flow == FLOW_BRANCH ||
		     (blocks[at].flow < FLOW_CALL && blocks[at].ends_moved)))
			add_way_in(graph, at + 1, true);
	}
	for (size_t at = graph->blocks.count; at-- > 0;) {
		struct flow_block *block = &blocks[at];

		block->sums_ways_out =
			block->ways_in == 1 && block->starts_moved && !block->holds_monitor &&
			(block->flow == FLOW_BRANCH ||
		         (block->heir != NO_FLOW_BLOCK && blocks[block->heir].sums_ways_out));
	}
}

/* In code that the function does not hold, every register may matter. */
static uint32_t live_at(const struct builder *builder, uint32_t address)
{
	uint32_t position = flow_block_at(builder->graph, address);

	if (position != NO_FLOW_BLOCK)
		return builder->graph->blocks.items[position].live;
	return code_map_flags_use(builder->map, address, false) == FLAGS_SET &&
	                       !builder->function->returns_flags
	               ? ALL_REGISTERS & ~FLAGS_REGISTER
	               : ALL_REGISTERS;
}

static uint32_t live_after(const struct builder *builder, const struct flow_block *block)
{
	const struct flow_block *next = flow_block_after(builder->graph, block);
	uint32_t live = is_jump(block) ? live_at(builder, block->target) : 0;

	if (block->flow == FLOW_RETURN && !builder->function->returns_flags)
		return ALL_REGISTERS & ~FLAGS_REGISTER;
	if (block->flow == FLOW_JUMP)
		return live;
	return next && block->flow < FLOW_INDIRECT_JUMP ? live | next->live : ALL_REGISTERS;
}

static void find_live_registers(const struct builder *builder)
{
	for (bool has_grown = true; has_grown;) {
		has_grown = false;
		for (size_t i = builder->graph->blocks.count; i-- > 0;) {
			struct flow_block *block = &builder->graph->blocks.items[i];
			uint32_t live = block->registers.read | (live_after(builder, block) &
			                                         ~block->registers.overwritten);

			has_grown |= live != block->live;
			block->live = live;
		}
	}
}

static void add_counter(const struct builder *builder, struct flow_block *block,
                        struct edge_counter counter, uint32_t destination)
{
	struct rewriter *rewriter = builder->rewriter;
	enum way way = counter.way == WAY_LANDING ? WAY_TAKEN : counter.way;

	counter.code = (struct counter_code){ builder->graph->counter_count++,
		                              way == WAY_DOOR ? block->start : block->last,
		                              live_at(builder, destination) };
	block->counters[way] = builder->graph->counter_count;
	rewriter->edit->failed |= !ARRAY_PUSH(&rewriter->edge_counters, counter);
}

/* A loop without a branch or a call needs a counter of its own. */
static bool may_close_bare_loop(const struct flow_graph *graph, const struct flow_block *jump)
{
	uint32_t at = jump->target <= jump->last ? jump->heir : NO_FLOW_BLOCK;

	for (int step = 0; at != NO_FLOW_BLOCK; step++, at = graph->blocks.items[at].heir)
		if (&graph->blocks.items[at] == jump || step == MAX_HEIRS)
			return true;
	return false;
}

/*
 * One counter may lie just before a block, which saves its edge a jump and costs the other ways in
 * one. So it is that of a loop, or of any branch if nothing runs into the block.
 */
static bool may_land(const struct flow_graph *graph, const struct flow_block *branch)
{
	if (branch->taken == NO_FLOW_BLOCK)
		return false;

	const struct flow_block *target = &graph->blocks.items[branch->taken];
	if (!target->starts_moved || target->has_landing || target->has_door)
		return false;
	return target <= branch || target[-1].flow == FLOW_JUMP ||
	       target[-1].flow >= FLOW_INDIRECT_JUMP;
}

static void count_branch(const struct builder *builder, struct flow_block *block)
{
	struct flow_graph *graph = builder->graph;
	const struct flow_block *next = flow_block_after(graph, block);
	struct edge_counter taken = { block->last, .way = WAY_TAKEN };

	if (!block->holds_monitor && !(next && next->sums_ways_out))
		add_counter(builder, block,
		            (struct edge_counter){ block->last, .way = WAY_NOT_TAKEN }, block->end);
	if (block->taken != NO_FLOW_BLOCK && graph->blocks.items[block->taken].sums_ways_out)
		return;
	if (may_land(graph, block)) {
		taken = (struct edge_counter){ block->target, .way = WAY_LANDING };
		graph->blocks.items[block->taken].has_landing = true;
	}
	add_counter(builder, block, taken, block->target);
}

static void place_counters(const struct builder *builder)
{
	FOR_EACH(block, &builder->graph->blocks) {
		if (block->has_door && block->starts_moved && !block->sums_ways_out)
			add_counter(builder, block,
			            (struct edge_counter){ block->start, .way = WAY_DOOR },
			            block->start);
		if (block->flow == FLOW_BRANCH) {
			count_branch(builder, block);
		} else if (block->flow == FLOW_JUMP && may_close_bare_loop(builder->graph, block)) {
			add_counter(builder, block,
			            (struct edge_counter){ block->last, .way = WAY_TAKEN },
			            block->target);
			block->heir = NO_FLOW_BLOCK;
		}
	}
}

static bool number_counters(const struct builder *builder, _Atomic uint32_t *counter_count)
{
	struct flow_graph *graph = builder->graph;
	struct rewriter *rewriter = builder->rewriter;
	uint32_t first = *counter_count;

	do
		if (graph->counter_count > MAX_EDGE_COUNTERS - first)
			return false;
	while (!atomic_compare_exchange_weak(counter_count, &first, first + graph->counter_count));
	graph->first_counter = first;
	for (size_t i = builder->first; i < rewriter->edge_counters.count; i++)
		rewriter->edge_counters.items[i].code.number += MAX_COUNTERS + first;
	return true;
}

static const char *build(const struct builder *builder, _Atomic uint32_t *counter_count)
{
	static const char no_room[] = "it has no room for a jump after a call or at a label";

	if (!rewriter_move_whole(builder->rewriter, builder->function))
		return no_room;
	if (!list_blocks(builder)) {
		builder->rewriter->edit->failed = true;
		return "memory ran out";
	}
	if (!link_blocks(builder))
		return no_room;
	find_sums(builder->graph);
	find_live_registers(builder);
	place_counters(builder);
	return number_counters(builder, counter_count)
	               ? NULL
	               : "all counters were taken; give --lines fewer functions";
}

const char *flow_graph_make(struct flow_graph *graph, struct rewriter *rewriter,
                            struct extent *function, _Atomic uint32_t *counter_count)
{
	const struct builder builder = { graph, rewriter, rewriter->map, function,
		                         rewriter->edge_counters.count };
	const char *refusal = why_it_is_in_doubt(rewriter->map, function);
	size_t detour_count = rewriter->detours.count;

	if (refusal)
		return refusal;
	function->is_counted = true;
	for (uint32_t at = function->start; at < function->end; at++)
		if (is_outside_target(rewriter->map, at))
			code_map_pin(rewriter->map, at);
	refusal = build(&builder, counter_count);
	if (refusal) {
		function->is_counted = false;
		rewriter->edge_counters.count = builder.first;
		rewriter_take_back(rewriter, detour_count);
	}
	return refusal;
}

static int by_block_and_target(const void *left_item, const void *right_item)
{
	const struct flow_case *left = left_item, *right = right_item;

	return left->block != right->block ? COMPARE(left->block, right->block)
	                                   : COMPARE(left->target, right->target);
}

/* The function's only indirect jump, or NO_FLOW_BLOCK. */
static uint32_t only_switch(const struct flow_graph *graph)
{
	uint32_t found = NO_FLOW_BLOCK, count = 0;

	FOR_EACH(block, &graph->blocks)
		if (block->flow == FLOW_INDIRECT_JUMP && !count++)
			found = (uint32_t)(block - graph->blocks.items);
	return count == 1 ? found : NO_FLOW_BLOCK;
}

/* A table's address may be taken long before the jump, which is then known only if it is alone. */
bool flow_graph_add_cases(struct flow_graph *graph, const table_entry_list *entries)
{
	uint32_t start = graph->blocks.items[0].start, end = ARRAY_LAST(&graph->blocks).end;
	uint32_t usual = only_switch(graph);
	size_t kept = 0;

	for (size_t i = PARTITION_POINT(entry, entries, entry->reader < start);
	     i < entries->count && entries->items[i].reader < end; i++) {
		const struct table_entry *entry = &entries->items[i];
		size_t at = PARTITION_POINT(block, &graph->blocks, block->end <= entry->reader);
		uint32_t jump =
			graph->blocks.items[at].flow == FLOW_INDIRECT_JUMP ? (uint32_t)at : usual;

		if (jump != NO_FLOW_BLOCK &&
		    !ARRAY_PUSH(&graph->cases, (struct flow_case){ jump, entry->target }))
			return false;
	}
	ARRAY_SORT(&graph->cases, by_block_and_target);
	FOR_EACH(one, &graph->cases)
		if (!kept || by_block_and_target(one, &graph->cases.items[kept - 1]) != 0)
			graph->cases.items[kept++] = *one;
	graph->cases.count = kept;
	FOR_EACH(one, &graph->cases) {
		uint32_t at = flow_block_at(graph, one->target);

		if (at != NO_FLOW_BLOCK && graph->blocks.items[at].door_users < 2)
			graph->blocks.items[at].door_users++;
	}
	return true;
}
