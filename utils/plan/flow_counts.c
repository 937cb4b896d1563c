#include "plan/flow_counts.h"

void flow_counts_free(struct flow_counts *counts)
{
	free(counts->blocks.items);
	free(counts->cases.items);
}

static uint64_t reading_of(const struct flow_block *block, enum way way, const uint64_t *counters)
{
	return block->counters[way] ? counters[block->counters[way] - 1] : 0;
}

static void pass_on(struct flow_counts *counts, const struct flow_graph *graph, uint32_t at,
                    uint64_t count)
{
	for (; count && at != NO_FLOW_BLOCK; at = graph->blocks.items[at].heir)
		counts->blocks.items[at].count += count;
}

/* Of a block that has `sums_ways_out`, once the blocks after it have their ways. */
static uint64_t sum_of_ways_out(const struct flow_counts *counts, const struct flow_graph *graph,
                                uint32_t at)
{
	while (graph->blocks.items[at].flow != FLOW_BRANCH)
		at = graph->blocks.items[at].heir;
	return counts->blocks.items[at].taken + counts->blocks.items[at].next;
}

static uint64_t count_of_way(const struct flow_counts *counts, const struct flow_graph *graph,
                             uint32_t destination, uint64_t reading)
{
	return destination != NO_FLOW_BLOCK && graph->blocks.items[destination].sums_ways_out
	               ? sum_of_ways_out(counts, graph, destination)
	               : reading;
}

static void count_ways(struct flow_counts *counts, const struct flow_graph *graph,
                       const uint64_t *counters)
{
	for (uint32_t at = (uint32_t)graph->blocks.count; at-- > 0;) {
		const struct flow_block *block = &graph->blocks.items[at];
		struct block_tally *tally = &counts->blocks.items[at];
		bool is_branch = block->flow == FLOW_BRANCH;

		tally->taken = count_of_way(counts, graph, is_branch ? block->taken : NO_FLOW_BLOCK,
		                            reading_of(block, WAY_TAKEN, counters));
		tally->next = count_of_way(
			counts, graph,
			is_branch && flow_block_after(graph, block) ? at + 1 : NO_FLOW_BLOCK,
			reading_of(block, WAY_NOT_TAKEN, counters));
		tally->by_door = count_of_way(counts, graph, block->has_door ? at : NO_FLOW_BLOCK,
		                              reading_of(block, WAY_DOOR, counters));
	}
}

static void count_blocks(struct flow_counts *counts, const struct flow_graph *graph)
{
	for (uint32_t at = 0; at < graph->blocks.count; at++) {
		const struct flow_block *block = &graph->blocks.items[at];
		struct block_tally *tally = &counts->blocks.items[at];

		pass_on(counts, graph, at, tally->by_door);
		pass_on(counts, graph, block->taken, tally->taken);
		/* Such a branch passes all on to its heir, less what took the other way. */
		if (flow_block_after(graph, block))
			pass_on(counts, graph, at + 1,
			        block->holds_monitor ? -tally->taken : tally->next);
	}
}

/* Where a call returns to a label, the first guess is that it always does, or else never. */
static uint64_t guess_case(const struct flow_counts *counts, const struct flow_graph *graph,
                           uint32_t at)
{
	const struct block_tally *tally = &counts->blocks.items[at];
	uint8_t before = at ? graph->blocks.items[at - 1].flow : FLOW_TRAP;

	return (before == FLOW_CALL || before == FLOW_INDIRECT_CALL) &&
	                       tally[-1].count <= tally->by_door
	               ? tally->by_door - tally[-1].count
	               : tally->by_door;
}

/*
 * A case is in doubt if its door has other users. The cases must add up to the jump's count, which
 * settles one such case, and confirms the guesses for more.
 */
static void count_cases(struct flow_counts *counts, const struct flow_graph *graph, size_t first,
                        size_t end)
{
	const uint64_t jumps = counts->blocks.items[graph->cases.items[first].block].count;
	uint64_t *values = counts->cases.items, missing = jumps;
	size_t doubted = 0, doubted_count = 0;

	for (size_t i = first; jumps && i < end; i++) {
		uint32_t at = flow_block_at(graph, graph->cases.items[i].target);

		values[i] = at == NO_FLOW_BLOCK ? 0 : guess_case(counts, graph, at);
		missing -= values[i];
		if (at == NO_FLOW_BLOCK ||
		    (graph->blocks.items[at].door_users > 1 && counts->blocks.items[at].by_door)) {
			doubted = i;
			doubted_count++;
		}
	}
	if (doubted_count == 1 && (int64_t)(values[doubted] + missing) >= 0)
		values[doubted] += missing;
	else if (doubted_count && missing)
		for (size_t i = first; i < end; i++)
			values[i] = UNKNOWN_COUNT;
}

static void count_all_cases(struct flow_counts *counts, const struct flow_graph *graph)
{
	for (size_t first = 0, end = 0; first < graph->cases.count; first = end) {
		while (end < graph->cases.count &&
		       graph->cases.items[end].block == graph->cases.items[first].block)
			end++;
		count_cases(counts, graph, first, end);
	}
	for (size_t i = 0; i < graph->cases.count; i++) {
		uint32_t at = flow_block_at(graph, graph->cases.items[i].target);

		if (at != NO_FLOW_BLOCK && counts->cases.items[i] != UNKNOWN_COUNT)
			counts->blocks.items[at].by_door -=
				MIN(counts->cases.items[i], counts->blocks.items[at].by_door);
	}
}

static void count_edges(struct flow_counts *counts, const struct flow_graph *graph, uint32_t at)
{
	const struct flow_block *block = &graph->blocks.items[at];
	struct block_tally *tally = &counts->blocks.items[at];
	const struct flow_block *next = flow_block_after(graph, block);

	if (block->flow == FLOW_JUMP)
		tally->taken = tally->count;
	else if (block->flow == FLOW_BRANCH && block->holds_monitor)
		tally->next = tally->count - MIN(tally->taken, tally->count);
	else if (block->flow < FLOW_CALL && block->ends_moved)
		tally->next = tally->count;
	else if (block->flow != FLOW_BRANCH && block->flow < FLOW_INDIRECT_JUMP && next)
		tally->next = MIN(tally->count, tally[1].by_door);
}

bool flow_counts_find(struct flow_counts *counts, const struct flow_graph *graph,
                      const uint64_t *counters)
{
	counts->blocks.count = counts->cases.count = 0;
	if (!ARRAY_EXTEND(&counts->blocks, graph->blocks.count) ||
	    !ARRAY_EXTEND(&counts->cases, graph->cases.count))
		return false;
	count_ways(counts, graph, counters);
	count_blocks(counts, graph);
	for (uint32_t at = 0; at < graph->blocks.count; at++) {
		struct block_tally *tally = &counts->blocks.items[at];

		if (is_counted_by_next(&graph->blocks.items[at]))
			tally->count = tally->by_door = tally[1].by_door;
		/* A thread that was in the middle at an attach has left without coming in. */
		if ((int64_t)tally->count < 0)
			tally->count = 0;
	}
	count_all_cases(counts, graph);
	for (uint32_t at = 0; at < graph->blocks.count; at++)
		count_edges(counts, graph, at);
	return true;
}
