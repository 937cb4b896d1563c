/* The recorder stores what a function's counts have grown by, so its records are added up here. */
#include "read/block_counts.h"

#include "read/trace_private.h"

bool trace_has_block_counts(const struct trace *trace)
{
	return trace->flow_bodies.count != 0;
}

void block_counts_free(struct block_counts *counts)
{
	free(counts->functions.items);
	free(counts->left_alone.items);
	free(counts->blocks.items);
	free(counts->edges.items);
	*counts = (struct block_counts){ 0 };
}

/* This and the next two return false when memory runs out, and fail the body if it is malformed. */
static bool read_edges(struct bytes *body, const struct counted_block *block,
                       struct block_counts *counts)
{
	struct counted_edge edge = { block->function, .source = block->offset };

	for (uint64_t left = bytes_varint(body); left && !body->failed; left--) {
		edge.kind = bytes_below(body, EDGE_KIND_COUNT);
		edge.target = block->offset + block->size + (uint32_t)bytes_signed(body);
		edge.count = bytes_varint(body);
		if (!ARRAY_PUSH(&counts->edges, edge))
			return false;
	}
	return true;
}

static bool read_record(const struct trace *trace, struct bytes *body, struct block_counts *counts)
{
	struct counted_block block = { .function = bytes_below(body, trace->functions.count) };
	const char *reason = bytes_string(body);

	if (*reason)
		return ARRAY_PUSH(&counts->left_alone,
		                  (struct unhooked_function){ block.function, reason, 0 });
	for (uint64_t left = bytes_varint(body); left && !body->failed; left--) {
		uint32_t previous_end = block.offset + block.size;

		block.offset = previous_end + bytes_below(body, UINT32_MAX - previous_end);
		block.size = bytes_below(body, UINT32_MAX - block.offset);
		block.last = block.offset + bytes_below(body, block.size);
		block.instruction_count = bytes_below(body, block.size + 1ULL);
		block.end = bytes_below(body, BLOCK_END_COUNT);
		block.count = bytes_varint(body);
		if (!ARRAY_PUSH(&counts->blocks, block) || !read_edges(body, &block, counts))
			return false;
	}
	return true;
}

static bool read_body(struct trace *trace, struct bytes body, struct block_counts *counts)
{
	struct block_counts before = *counts;

	while (bytes_left(&body))
		if (!read_record(trace, &body, counts))
			return false;
	if (!body.failed)
		return true;
	counts->blocks.count = before.blocks.count;
	counts->edges.count = before.edges.count;
	counts->left_alone.count = before.left_alone.count;
	counts->are_whole = false;
	return trace_warn(trace, "%s/" META_FILE " is damaged: some counts of lines are lost",
	                  trace->path);
}

static int by_block(const void *left_item, const void *right_item)
{
	const struct counted_block *left = left_item, *right = right_item;

	return left->function != right->function ? COMPARE(left->function, right->function)
	                                         : COMPARE(left->offset, right->offset);
}

static int by_edge(const void *left_item, const void *right_item)
{
	const struct counted_edge *left = left_item, *right = right_item;

	return left->function != right->function ? COMPARE(left->function, right->function)
	       : left->source != right->source   ? COMPARE(left->source, right->source)
	       : left->kind != right->kind       ? COMPARE(left->kind, right->kind)
	                                         : COMPARE(left->target, right->target);
}

static int by_function(const void *left, const void *right)
{
	return COMPARE(((const struct unhooked_function *)left)->function,
	               ((const struct unhooked_function *)right)->function);
}

/* Sorts the array, and keeps the first of all equal items. `merge` may add `item` to `kept`. */
#define MERGE_EQUALS(array, compare, merge)                                                        \
	do {                                                                                       \
		__typeof__((array)->items) kept = NULL;                                            \
		ARRAY_SORT(array, compare);                                                        \
		FOR_EACH(item, array)                                                              \
			if (kept && compare(kept, item) == 0)                                      \
				(merge);                                                           \
			else                                                                       \
				*(kept = kept ? kept + 1 : item) = *item;                          \
		(array)->count = kept ? (size_t)(kept - (array)->items) + 1 : 0;                   \
	} while (0)

const struct counted_block *counted_block_at(const struct counted_function *function,
                                             uint32_t offset)
{
	const struct {
		const struct counted_block *items;
		size_t count;
	} blocks = { function->blocks, function->block_count };
	size_t end = PARTITION_POINT(block, &blocks, block->offset <= offset);
	const struct counted_block *block = end ? &blocks.items[end - 1] : NULL;

	return block && offset - block->offset < block->size ? block : NULL;
}

/* Each edge was read along with its block, so the two arrays are in step. */
static bool list_functions(struct block_counts *counts)
{
	size_t next_edge = 0;

	FOR_EACH(block, &counts->blocks) {
		struct counted_edge *edges = counts->edges.items;

		if ((block == counts->blocks.items || block[-1].function != block->function) &&
		    !ARRAY_PUSH(
			    &counts->functions,
			    (struct counted_function){ block->function, block,
		                                       .edges = edges ? edges + next_edge : NULL }))
			return false;

		struct counted_function *function = &ARRAY_LAST(&counts->functions);
		block->first_edge = function->edge_count;
		for (; edges && next_edge < counts->edges.count &&
		       edges[next_edge].function == block->function &&
		       edges[next_edge].source == block->offset;
		     block->edge_count++)
			edges[next_edge++].from = (uint32_t)function->block_count;
		function->edge_count += block->edge_count;
		function->block_count++;
	}
	return true;
}

const struct counted_function *counted_function_of(const struct block_counts *counts, uint32_t id)
{
	size_t at = PARTITION_POINT(function, &counts->functions, function->function < id);

	return at < counts->functions.count && counts->functions.items[at].function == id
	               ? &counts->functions.items[at]
	               : NULL;
}

bool read_block_counts(struct trace *trace, struct block_counts *counts)
{
	*counts = (struct block_counts){ .are_whole = trace->is_complete };
	FOR_EACH(body, &trace->flow_bodies)
		if (!read_body(trace, *body, counts))
			return false;
	MERGE_EQUALS(&counts->blocks, by_block, kept->count += item->count);
	MERGE_EQUALS(&counts->edges, by_edge, kept->count += item->count);
	MERGE_EQUALS(&counts->left_alone, by_function, (void)0);
	if (!list_functions(counts))
		return false;
	FOR_EACH(edge, &counts->edges) {
		const struct counted_function *function =
			counted_function_of(counts, edge->function);
		const struct counted_block *target = counted_block_at(function, edge->target);

		edge->to = target ? (uint32_t)(target - function->blocks) : NO_BLOCK;
	}
	return true;
}
