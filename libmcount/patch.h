/* Carrying out a plan: mapping the trampoline area and changing the module's code. */
#pragma once

#include "modules.h"

/* All but the change of code. */
bool prepare_module(struct module *module);

/* No thread may be running the module's code. On failure the code is as it was, or whole. */
bool patch_module(const struct module *module);
