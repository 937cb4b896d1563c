/* Which functions of a module are recorded. */
#pragma once

#include "plan/planner.h"

/* Fills in `choices` if anything in the module can be hooked. False when memory runs out. */
bool select_functions(struct planner *planner, struct module *module);

/* For a module of a program that is patched with no -P. It leaves compiler hooks as they are. */
bool select_all_functions(struct planner *planner, struct module *module);

/* False if the filter leaves it out wherever it is called, with no effect on other calls. */
bool can_matter(const struct planner *planner, uint32_t id);

/* What the filter is told of a function. `name` holds the text. */
struct function_facts facts_of(const struct planner *planner, const struct module *module,
                               const struct symbol *symbol, struct buffer *name);

/* Steps from a function through its aliases, and returns NULL after the last. */
const struct symbol *next_name(const struct module *module, const struct symbol *function,
                               const struct symbol *name);

/* The bits of RESULT_OBSERVED that a function needs. */
uint16_t observed_parts(const struct planner *planner, uint32_t id);

/* Reads the module's symbols, and gives it its `choices`. False when memory runs out. */
bool make_choices(const struct planner *planner, struct module *module);
