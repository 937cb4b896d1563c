/*
 * Where in the source an offset of a traced module lies. A trace holds only offsets, so this reads
 * the modules' files, each when it is first needed.
 *
 * The map owns all that it returns, and returns each function, file and position only once, so
 * their pointers may be compared. It is for one thread.
 */
#pragma once

#include "read/source_file.h"
#include "read/view.h"

struct line_map;

/* A function as the source has it: its copies, parts and inlined instances are all one. */
struct source_function {
	uint32_t id;        /* from 1 */
	const char *name;   /* printable */
	const char *symbol; /* of one of the copies */
	uint32_t module;
	struct source_file *file; /* where it is defined, or NULL */
	uint32_t line;
};

/* A line in a function, and the calls through which that function was inlined. */
struct position {
	uint32_t id; /* from 1 */
	const struct source_function *function;
	struct source_file *file; /* NULL if the line is not known */
	uint32_t line;
	const struct position *caller; /* NULL unless the function was inlined */
};

/* Where a function of the trace is defined. */
struct definition {
	const char *path; /* or "" */
	uint32_t line;
	const struct source_file *file; /* NULL unless the DWARF is at hand */
};

/* The code of one symbol, by offsets in its module. */
struct extent {
	uint32_t module;
	uint64_t start, end;
};

/* The code of a row ends where the next row begins, which may be at the same offset. */
struct code_row {
	uint64_t offset;
	struct source_file *file; /* or NULL */
	uint32_t line;
	bool is_statement; /* a statement begins here, as opposed to a piece that was moved */
};

typedef ARRAY(struct code_row) code_row_list;

struct code_line {
	uint64_t offset;
	const char *text; /* an instruction. Printable */
};

typedef ARRAY(struct code_line) code_line_list;

/* Whatever returns NULL or false here has run out of memory. */

/* `directory` is that of --source-dir, or NULL. */
struct line_map *line_map_create(struct view *view, const char *directory);
void line_map_free(struct line_map *map);

/* Changes that directory, for the files that are still unread. */
void line_map_look_in(struct line_map *map, const char *directory);

/* Here and below, the module must be one of the trace's. */
const struct position *position_at(struct line_map *map, uint32_t module, uint64_t offset);

/* The DWARF tells, or else the trace. */
bool locate_definition(struct line_map *map, uint32_t id, struct definition *definition);

/* Where no symbol is known, the extent is that one byte. */
bool find_extent(struct line_map *map, uint32_t module, uint64_t offset, struct extent *extent);

/* These two replace the list's contents. It stays empty without DWARF, or without the code. */
bool list_code_rows(struct line_map *map, struct extent extent, code_row_list *rows);
bool list_instructions(struct line_map *map, struct extent extent, code_line_list *lines);

/* The address that the module's file gives to an offset, as objdump shows it. */
uint64_t file_address(const struct line_map *map, uint32_t module, uint64_t offset);

/* The id of the trace's function whose code is at the offset, or 0. */
uint32_t traced_function_at(const struct line_map *map, uint32_t module, uint64_t offset);

/* Whether put_source_line() has the text that ran. `file` may be NULL. */
bool has_source_text(struct line_map *map, struct source_file *file);

/* Whether offsets of the module were looked up, and none had a line. */
bool lacks_all_lines(const struct line_map *map, uint32_t module);

/* Appends a line that says why code of the module has no lines. */
void put_missing_lines(struct buffer *out, const struct line_map *map, uint32_t module);

/*
 * Appends a line about the files whose text was asked for, and which are SOURCE_MISSING or
 * SOURCE_CHANGED, if there are any. It names `first`, or any of them if that is NULL.
 */
void put_unread_sources(struct buffer *out, const struct line_map *map, enum source_state state,
                        const struct source_file *first);

/* Whether a function of the trace has machine code in one of the modules. */
static inline bool has_own_code(const struct trace *trace, const struct trace_function *function)
{
	return function->name && function->size && function->kind == KIND_CODE &&
	       function->module < trace_modules(trace)->count;
}

/* The position in the function that the code was compiled into. */
static inline const struct position *outermost(const struct position *position)
{
	while (position->caller)
		position = position->caller;
	return position;
}
