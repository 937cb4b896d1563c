/* Gives each function that a JIT compiler has named one id in the trace, for all its tiers. */
#pragma once

#include "plan/planner.h"
#include "record/jit/scripts.h"

/* To initialise the table, zero it and set `planner`. */
struct jit_functions {
	struct planner *planner;
	struct string_map ids;
	struct string_map modules; /* their ids, plus 1 */
	struct script_table scripts;
	struct pool pool;
};

void jit_functions_free(struct jit_functions *functions);

/* 0 for code that is not shown, such as a stub. `name` is from the table of `files`. */
uint32_t jit_function_id(struct jit_functions *functions, const struct jit_files *files,
                         struct code_name *name, bool is_from_jvm);
