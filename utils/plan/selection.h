/* Which functions of a module are recorded, and their entries in the trace's function table. */
#pragma once

#include "plan/planner.h"

/* Fills in `choices` if anything in the module can be hooked. False when memory runs out. */
bool select_functions(struct planner *planner, struct module *module);

/* These judge functions by the filter and give them ids. */
bool register_functions(struct planner *planner, struct module *module);
bool register_imports(struct planner *planner, struct module *module,
                      const struct neighbours *neighbours);
uint32_t register_stray_function(struct planner *planner, struct module *module,
                                 const struct symbol *function);

/* Gives the functions that have ids the rules that the filter has now. */
void judge_functions_again(struct planner *planner);

/* False if the filter leaves it out wherever it is called, with no effect on other calls. */
bool can_matter(const struct planner *planner, uint32_t id);

/* The module that the loader binds a name to, or NULL. */
struct module *find_definition(const struct neighbours *neighbours, const char *name,
                               uint64_t *address);
