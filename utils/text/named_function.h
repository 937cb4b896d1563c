/* The function that a command line names. */
#pragma once

#include "read/view.h"

/*
 * By the name that is shown, the mangled one, or a short one that no other function has. 0, with
 * the likely names, if there is none.
 */
uint32_t function_named(struct view *view, const char *name, struct error *error);

/* Whether it is the short name of several that are shown apart. If so, `error` lists them. */
bool is_several_functions(struct view *view, const char *name, struct error *error);
