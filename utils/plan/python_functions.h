/* The Python functions of a recording. Each gets its id when a process first has a call to send. */
#pragma once

#include "base/map.h"
#include "filter/suggest.h"
#include "plan/planner.h"
#include "protocol/python.h"

struct python_function {
	const char *name, *source;
	uint32_t id, flags;
	struct python_answer answer;
};

/* All zero, but for `planner`, is none yet. */
struct python_functions {
	struct planner *planner;
	ARRAY(struct python_function) all;
	struct string_map positions; /* plus 1, by all that the runtime tells of a function */
	struct pool pool;
	uint32_t module; /* plus 1 */
};

void python_functions_free(struct python_functions *functions);

/* Both of its arguments are untrusted. NULL if they make no sense, or if there is no room. */
const struct python_function *python_function_for(struct python_functions *functions,
                                                  const union python_question *question,
                                                  const char *text);

/* The filter has changed. */
void judge_python_functions_again(struct python_functions *functions);

void suggest_python_functions(const struct python_functions *functions,
                              struct suggestions *suggestions);
