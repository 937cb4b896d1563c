/* Finding the functions that the compiler has given a hook. */
#pragma once

#include "plan/planner.h"

/* Fills in their choices. False when memory runs out. */
bool find_instrumented(struct module *module);

/* The rule for the frame's base at so many bytes into a function. False if it has none. */
bool frame_row_at(const struct symbol *function, uint32_t offset, struct frame_row *row);
