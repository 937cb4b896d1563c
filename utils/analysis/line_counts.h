/*
 * How often each line ran, from the counts of its basic blocks. As in gcov, a line runs once each
 * time that control comes to it from another line, and once more for each turn of a loop that lies
 * within it.
 */
#pragma once

#include "read/block_counts.h"
#include "read/line_map.h"

/* One way that a branch or a jump table can go. Those of one instruction are adjacent. */
struct branch_way {
	uint32_t offset; /* of the instruction */
	enum edge_kind kind;
	uint64_t count;
};

/* A line in the code of one function of the trace. The line may have been inlined there. */
struct line_count {
	struct source_file *file;
	uint32_t line;
	uint32_t host; /* the id of that function */
	const struct position
		*position; /* in the function that has the line, but maybe not at it */
	uint64_t count;
	size_t first_way, way_count;
};

struct line_counts {
	struct block_counts blocks;
	ARRAY(struct line_count) lines; /* by the file's id, line and host */
	ARRAY(struct branch_way) ways;
};

typedef ARRAY(struct extent) extent_list;

/* They stay empty if the trace has no counts. False when memory runs out; free them even then. */
bool count_lines(struct trace *trace, struct line_map *map, struct line_counts *counts);
void line_counts_free(struct line_counts *counts);

/* Appends the stretches of code that a function's blocks lie in: its body, and its cold parts. */
bool add_counted_extents(extent_list *extents, const struct trace *trace, struct line_map *map,
                         const struct counted_function *function);

/* Visits the counts of one line, one for each host. */
#define FOR_EACH_COUNT(item, counts, of_file, of_line)                                             \
	for (const struct line_count *item = first_line_count(counts, of_file, of_line); item;     \
	     item = next_line_count(counts, item))

const struct line_count *first_line_count(const struct line_counts *counts,
                                          const struct source_file *file, uint32_t line);
const struct line_count *next_line_count(const struct line_counts *counts,
                                         const struct line_count *last);

/* How often the function was entered, which leaves out a loop back to its first instruction. */
uint64_t entry_count(const struct trace *trace, const struct counted_function *function);
