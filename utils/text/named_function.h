/* The function that a command line names. */
#pragma once

#include "read/view.h"

/*
 * Finds a function by its displayed name, its mangled name, or a short name that no other function
 * has. If there is none, returns 0 with an error that suggests similar names.
 */
uint32_t function_named(struct view *view, const char *name, struct error *error);

/* The same, for a question about single calls, which JIT code does not have. */
uint32_t counted_function_named(struct view *view, const char *name, struct error *error);

/*
 * Whether `name` is the short name of several functions with different displayed names. If so,
 * `error` lists them.
 */
bool is_several_functions(struct view *view, const char *name, struct error *error);
