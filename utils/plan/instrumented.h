/* Finding the functions that the compiler has given a hook. */
#pragma once

#include "plan/planner.h"

/* Fills in their choices. False when memory runs out. */
bool find_instrumented(struct module *module);

/* Such a function would see a stub's address, so its return address must be left alone. */
bool reads_own_return_address(const struct module_file *file, const struct symbol *function,
                              uint32_t hook_call);
