#include "analysis/line_counts.h"

/* The fact that a block has code of a line. */
struct membership {
	struct code_row row;
	uint32_t block;
	bool is_last;    /* the line has the block's last instruction */
	bool is_inlined; /* the code is not the line's own, but that of a call in it */
};

enum mark {
	OUTSIDE, /* the line that is being counted */
	UNVISITED,
	ON_PATH,
	WITHOUT_CYCLE,
};

struct node {
	enum mark mark;
	size_t next_edge; /* the first that may still lead around a cycle */
};

struct counter {
	struct trace *trace;
	struct line_map *map;
	struct line_counts *counts;

	/* The rest is about one function at a time. */
	const struct counted_function *function;
	extent_list extents;
	code_row_list rows;
	ARRAY(struct membership) members;
	ARRAY(struct node) nodes;     /* by block */
	ARRAY(uint64_t) flows;        /* by edge: what no cycle has taken yet */
	ARRAY(uint32_t) blocks, path; /* of the line, and of the search for cycles */
};

bool add_counted_extents(extent_list *extents, const struct trace *trace, struct line_map *map,
                         const struct counted_function *function)
{
	uint32_t module = trace_function(trace, function->function)->module;
	struct extent extent = { 0 };

	for (size_t i = 0; module < trace_modules(trace)->count && i < function->block_count; i++)
		if (function->blocks[i].offset >= extent.end &&
		    (!find_extent(map, module, function->blocks[i].offset, &extent) ||
		     !ARRAY_PUSH(extents, extent)))
			return false;
	return true;
}

static bool add_callers(struct counter *counter, uint32_t block, uint64_t offset)
{
	const struct position *at =
		position_at(counter->map, counter->extents.items->module, offset);

	if (!at)
		return false;
	while ((at = at->caller))
		if (at->file &&
		    !ARRAY_PUSH(
			    &counter->members,
			    (struct membership){
				    { offset, at->file, at->line, false }, block, false, true }))
			return false;
	return true;
}

static bool add_members(struct counter *counter, uint32_t index)
{
	const struct counted_block *block = &counter->function->blocks[index];
	const code_row_list *rows = &counter->rows;
	size_t first = PARTITION_POINT(row, rows, row->offset < block->offset);
	size_t end = PARTITION_POINT(row, rows, row->offset <= block->last);

	/* The block may begin in the middle of a row. */
	first -= first && (first == rows->count || rows->items[first].offset > block->offset);
	for (size_t i = first; i < end; i++)
		if (!add_callers(counter, index, MAX(rows->items[i].offset, block->offset)) ||
		    (rows->items[i].file &&
		     !ARRAY_PUSH(&counter->members, (struct membership){ rows->items[i], index,
		                                                         i + 1 == end, false })))
			return false;
	return true;
}

static int by_line_and_block(const void *left_member, const void *right_member)
{
	const struct membership *left = left_member, *right = right_member;

	return left->row.file != right->row.file ? COMPARE(left->row.file->id, right->row.file->id)
	       : left->row.line != right->row.line ? COMPARE(left->row.line, right->row.line)
	                                           : COMPARE(left->block, right->block);
}

static bool list_members(struct counter *counter)
{
	const struct counted_function *function = counter->function;
	uint32_t block = 0;

	counter->extents.count = counter->members.count = 0;
	if (!add_counted_extents(&counter->extents, counter->trace, counter->map, function))
		return false;
	FOR_EACH(extent, &counter->extents) {
		if (!list_code_rows(counter->map, *extent, &counter->rows))
			return false;
		for (;
		     block < function->block_count && function->blocks[block].offset < extent->end;
		     block++)
			if (!add_members(counter, block))
				return false;
	}
	ARRAY_SORT(&counter->members, by_line_and_block);
	return true;
}

static enum mark mark_of(const struct counter *counter, uint32_t block)
{
	return block == NO_BLOCK ? OUTSIDE : counter->nodes.items[block].mark;
}

static uint64_t *flow_out_of(const struct counter *counter, uint32_t block)
{
	return &counter->flows.items[counter->nodes.items[block].next_edge];
}

/* Takes the cycle that leads back to `head` out of the flows, and returns its number of turns. */
static uint64_t take_cycle(struct counter *counter, uint32_t head)
{
	uint64_t turns = *flow_out_of(counter, head);

	for (size_t i = counter->path.count - 1; counter->path.items[i] != head; i--)
		turns = MIN(turns, *flow_out_of(counter, counter->path.items[i]));
	for (uint32_t block; (block = ARRAY_LAST(&counter->path)) != head; counter->path.count--) {
		*flow_out_of(counter, block) -= turns;
		counter->nodes.items[block].mark = UNVISITED;
	}
	*flow_out_of(counter, head) -= turns;
	return turns;
}

static void step_to(struct counter *counter, uint32_t block)
{
	counter->nodes.items[block].mark = ON_PATH;
	counter->path.items[counter->path.count++] = block;
}

/* A search in depth, of the line's blocks that can be reached from `start`. */
static uint64_t count_turns(struct counter *counter, uint32_t start)
{
	uint64_t turns = 0;

	step_to(counter, start);
	while (counter->path.count) {
		uint32_t index = ARRAY_LAST(&counter->path);
		const struct counted_block *block = &counter->function->blocks[index];
		struct node *node = &counter->nodes.items[index];

		if (node->next_edge == block->first_edge + block->edge_count) {
			node->mark = WITHOUT_CYCLE;
			counter->path.count--;
			continue;
		}

		uint32_t target = counter->function->edges[node->next_edge].to;
		enum mark mark = *flow_out_of(counter, index) ? mark_of(counter, target) : OUTSIDE;
		if (mark == UNVISITED)
			step_to(counter, target);
		else if (mark == ON_PATH)
			turns += take_cycle(counter, target);
		else
			node->next_edge++;
	}
	return turns;
}

static void mark_block(struct counter *counter, uint32_t index, enum mark mark)
{
	counter->nodes.items[index] =
		(struct node){ mark, counter->function->blocks[index].first_edge };
}

/* Returns how often control came to the marked blocks from any other. */
static uint64_t set_up_flows(struct counter *counter)
{
	const struct counted_function *function = counter->function;
	uint64_t runs = 0, inner_flow = 0;

	FOR_EACH(index, &counter->blocks) {
		const struct counted_block *block = &function->blocks[*index];

		runs += block->count;
		for (size_t i = block->first_edge; i < block->first_edge + block->edge_count; i++) {
			counter->flows.items[i] = function->edges[i].count;
			if (mark_of(counter, function->edges[i].to) != OUTSIDE)
				inner_flow += function->edges[i].count;
		}
	}
	return runs - MIN(inner_flow, runs);
}

/* Takes the cycles among the line's blocks from the one at `first` on. Unmarks all of them. */
static uint64_t take_cycles(struct counter *counter, size_t first)
{
	uint64_t turns = 0;

	for (size_t i = 0; i < counter->blocks.count; i++)
		mark_block(counter, counter->blocks.items[i], i < first ? OUTSIDE : UNVISITED);
	FOR_EACH(index, &counter->blocks)
		if (mark_of(counter, *index) == UNVISITED)
			turns += count_turns(counter, *index);
	FOR_EACH(index, &counter->blocks)
		mark_block(counter, *index, OUTSIDE);
	return turns;
}

static void add_block(struct counter *counter, uint32_t index)
{
	if (mark_of(counter, index) != OUTSIDE)
		return;
	mark_block(counter, index, UNVISITED);
	counter->blocks.items[counter->blocks.count++] = index;
}

/* Control stays in a line during a call that was inlined, but the callee's loops are not its turns.
 */
static uint64_t count_pieces(struct counter *counter, const struct membership *first,
                             const struct membership *end, bool only_statements)
{
	counter->blocks.count = 0;
	for (const struct membership *member = first; member < end; member++)
		if (only_statements ? member->row.is_statement : !member->is_inlined)
			add_block(counter, member->block);

	size_t own_count = counter->blocks.count;
	for (const struct membership *member = first; !only_statements && member < end; member++)
		add_block(counter, member->block);

	uint64_t entries = set_up_flows(counter);
	take_cycles(counter, own_count);
	return entries + take_cycles(counter, 0);
}

/*
 * An optimiser scatters pieces of a line over the function, so only the places where its statements
 * begin are counted. But gcc marks the end of a ?: as one too, so the pieces between must join
 * them. Without any statement, the line has run at least as often as each piece.
 */
static uint64_t count_line(struct counter *counter, const struct membership *first,
                           const struct membership *end)
{
	uint64_t most = 0;
	bool has_statement = false;

	for (const struct membership *member = first; member < end; member++) {
		has_statement |= member->row.is_statement;
		if (!member->is_inlined)
			most = MAX(most, counter->function->blocks[member->block].count);
	}
	if (!has_statement)
		return most;

	uint64_t by_statements = count_pieces(counter, first, end, true);
	uint64_t by_all = count_pieces(counter, first, end, false);
	return MIN(by_statements, by_all);
}

static bool add_ways(struct counter *counter, const struct membership *member)
{
	const struct counted_block *block = &counter->function->blocks[member->block];
	const struct counted_edge *edges = counter->function->edges;

	if (!member->is_last || (block->end != BLOCK_BRANCHES && block->end != BLOCK_SWITCHES))
		return true;
	for (size_t i = block->first_edge; i < block->first_edge + block->edge_count; i++)
		if (!ARRAY_PUSH(&counter->counts->ways,
		                (struct branch_way){ block->last, edges[i].kind, edges[i].count }))
			return false;
	return true;
}

/* A statement that has no code of its own shares its address with code of another function. */
static const struct position *owner_of(const struct position *innermost, const struct code_row *row)
{
	const struct position *best = NULL;

	for (const struct position *next = innermost; next; next = next->caller)
		if (next->function->file == row->file && next->function->line <= row->line &&
		    (!best || next->function->line > best->function->line))
			best = next;
	return best ? best : innermost;
}

static bool add_line(struct counter *counter, const struct membership *first,
                     const struct membership *end)
{
	struct line_counts *counts = counter->counts;
	const struct membership *own = first;

	while (own < end && own->is_inlined)
		own++;
	if (own == end)
		return true;

	struct line_count line = {
		first->row.file,
		first->row.line,
		counter->function->function,
		owner_of(position_at(counter->map, counter->extents.items->module, own->row.offset),
		         &first->row),
		count_line(counter, first, end),
		.first_way = counts->ways.count,
	};

	for (const struct membership *member = first; member < end; member++)
		if (!add_ways(counter, member))
			return false;
	line.way_count = counts->ways.count - line.first_way;
	return line.position && ARRAY_PUSH(&counts->lines, line);
}

static bool count_function(struct counter *counter, const struct counted_function *function)
{
	counter->function = function;
	if (!list_members(counter) || !ARRAY_EXTEND(&counter->nodes, function->block_count) ||
	    !ARRAY_RESERVE(&counter->flows, function->edge_count) ||
	    !ARRAY_RESERVE(&counter->blocks, function->block_count) ||
	    !ARRAY_RESERVE(&counter->path, function->block_count))
		return false;

	const struct membership *members = counter->members.items;
	for (size_t first = 0, end = 0; first < counter->members.count; first = end) {
		while (end < counter->members.count &&
		       members[end].row.file == members[first].row.file &&
		       members[end].row.line == members[first].row.line)
			end++;
		if (!add_line(counter, members + first, members + end))
			return false;
	}
	return true;
}

static int by_line_and_host(const void *left_count, const void *right_count)
{
	const struct line_count *left = left_count, *right = right_count;

	return left->file != right->file   ? COMPARE(left->file->id, right->file->id)
	       : left->line != right->line ? COMPARE(left->line, right->line)
	                                   : COMPARE(left->host, right->host);
}

bool count_lines(struct trace *trace, struct line_map *map, struct line_counts *counts)
{
	struct counter counter = { trace, map, .counts = counts };

	*counts = (struct line_counts){ 0 };

	bool is_fine = !trace_has_block_counts(trace) || read_block_counts(trace, &counts->blocks);
	FOR_EACH(function, &counts->blocks.functions)
		is_fine = is_fine && count_function(&counter, function);
	ARRAY_SORT(&counts->lines, by_line_and_host);
	free(counter.extents.items);
	free(counter.rows.items);
	free(counter.members.items);
	free(counter.nodes.items);
	free(counter.flows.items);
	free(counter.blocks.items);
	free(counter.path.items);
	return is_fine;
}

void line_counts_free(struct line_counts *counts)
{
	block_counts_free(&counts->blocks);
	free(counts->lines.items);
	free(counts->ways.items);
}

static const struct line_count *count_if_of(const struct line_counts *counts, size_t index,
                                            const struct source_file *file, uint32_t line)
{
	const struct line_count *count =
		index < counts->lines.count ? &counts->lines.items[index] : NULL;

	return count && count->file == file && count->line == line ? count : NULL;
}

const struct line_count *first_line_count(const struct line_counts *counts,
                                          const struct source_file *file, uint32_t line)
{
	return count_if_of(
		counts,
		PARTITION_POINT(count, &counts->lines,
	                        file && (count->file == file ? count->line < line
	                                                     : count->file->id < file->id)),
		file, line);
}

const struct line_count *next_line_count(const struct line_counts *counts,
                                         const struct line_count *last)
{
	return count_if_of(counts, (size_t)(last - counts->lines.items) + 1, last->file,
	                   last->line);
}

uint64_t entry_count(const struct trace *trace, const struct counted_function *function)
{
	uint64_t offset = trace_function(trace, function->function)->offset;
	const struct counted_block *entry = counted_block_at(function, (uint32_t)offset);
	uint64_t count = entry ? entry->count : 0;

	for (size_t i = 0; i < function->edge_count; i++)
		if (function->edges[i].target == offset)
			count -= MIN(function->edges[i].count, count);
	return count;
}
