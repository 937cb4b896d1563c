/* Functions get their rules, and their entries in the trace's function table. */
#pragma once

#include "plan/planner.h"

/* These judge functions by the filter and give them ids. */
bool register_functions(struct planner *planner, struct module *module);
bool register_imports(struct planner *planner, struct module *module,
                      const struct neighbours *neighbours);
uint32_t register_stray_function(struct planner *planner, struct module *module,
                                 const struct symbol *function);

/* Gives the functions that have ids the rules that the filter has now. */
void judge_functions_again(struct planner *planner);

/* The module that the loader binds a name to, or NULL. */
struct module *find_definition(const struct neighbours *neighbours, const char *name,
                               uint64_t *address);
