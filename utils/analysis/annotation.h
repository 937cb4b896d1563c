/*
 * A function line by line, or without DWARF instruction by instruction, with the time and the
 * counts of each. It covers all the function's code, also where that was inlined into others.
 */
#pragma once

#include "analysis/line_profile.h"

/* The part of a line's time that is in code which it has inlined. */
struct inlined_part {
	const struct source_function *callee; /* that the line itself calls */
	const struct position *innermost;
	struct sampled_time spent;
};

struct annotated_line {
	struct source_file *file; /* NULL for an instruction, and for code of no known line */
	uint32_t line;
	uint64_t address;        /* of an instruction, as objdump shows it; else 0 */
	const char *instruction; /* or NULL */

	struct sampled_time spent;     /* with that of the parts */
	size_t first_part, part_count; /* the hottest first */

	bool is_counted;
	uint64_t count;
	size_t first_way, way_count;
};

struct annotation {
	const struct source_function *function;
	struct sampled_time spent;
	bool is_of_instructions;
	bool has_counts, lacks_counts; /* both, if only some of its copies were counted */

	ARRAY(struct annotated_line) lines; /* its own file first */
	ARRAY(struct inlined_part) parts;
	ARRAY(struct branch_way) ways;
};

typedef ARRAY(struct annotation) annotation_list;

/* `symbol` is mangled. */
struct function_choice {
	bool (*takes)(const void *context, const char *symbol, uint32_t module);
	const void *context;
};

/*
 * Lists the chosen functions that have samples or counts, the hottest first. If none has, it lists
 * those of the trace all the same. False when memory runs out; free the list even then.
 */
bool annotate_functions(struct line_profile *profile, struct function_choice choice,
                        annotation_list *annotations);
void annotations_free(annotation_list *annotations);
