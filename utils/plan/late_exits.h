/*
 * A hooked function may jump into a library as its last act, while its caller has no hook either:
 * a callback that ends in free(), or a runtime's helper that generated code has called. The end of
 * such a call is lost, unless the library's function has a hook at its returns: a late exit. That
 * hook does nothing for any other call.
 *
 * Modules are planned in the order of loading, so each can ask this of those that come after it.
 */
#pragma once

#include "plan/exits.h"

/* For the imports that such calls jump to. Every module that defines one will be asked. */
void ask_for_late_exits(struct exit_job *job);

/* Lists the module's functions that have been asked for. False when memory runs out. */
bool find_late_exports(struct draft *draft);

/* Sweeps them, and all code that they jump to. */
void sweep_for_late_exits(struct draft *draft);
void draft_late_exits(struct draft *draft);

/* Tells the planner of the imports that this module needs late exits in. */
void pass_on_library_jumps(struct draft *draft);
