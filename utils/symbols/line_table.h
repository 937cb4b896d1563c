/*
 * From an address to its line of source, and to the functions that were inlined there. A unit of
 * the DWARF is read only once an address in it is asked for.
 */
#pragma once

#include "symbols/debug_info.h"

struct line_table;

/* One function at an address. A place is all zero if it is not known. */
struct inline_frame {
	const char *name; /* mangled if the DWARF has that, or else qualified */
	uint64_t key;     /* the same for each copy of the function in one unit */
	struct source_place definition;
	struct source_place place; /* of the code, or of the call that the next frame stands for */
};

typedef ARRAY(struct inline_frame) inline_stack;

/* The code of a row ends where the next row begins, which may be at the same address. */
struct line_row {
	uint64_t address;
	struct source_place place;
	bool is_statement; /* a statement begins here, as opposed to a piece that was moved */
};

typedef ARRAY(struct line_row) line_row_list;

/* The table borrows `info`, and its strings last as long as that. NULL when memory runs out. */
struct line_table *line_table_open(struct debug_info *info);
void line_table_close(struct line_table *table);

/* The functions below replace the list's contents, and return false when memory runs out. */

/* The outermost frame comes first. There is none if the DWARF says nothing of the address. */
bool line_table_frames(struct line_table *table, uint64_t address, inline_stack *frames);

/* The rows of one function's code. The first one begins at `start`. */
bool line_table_rows(struct line_table *table, uint64_t start, uint64_t end, line_row_list *rows);
