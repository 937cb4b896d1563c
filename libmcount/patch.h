/* Carrying out a plan: mapping the trampoline area and changing the module's code. */
#pragma once

#include "modules.h"

/* For the plan's bytes of it. False if the plan needs none, or there is no room near the module. */
bool map_trampoline_area(struct module *module);

/* All but the change of code, once those bytes are there. */
bool prepare_module(struct module *module);

/* No thread may be running the module's code. On failure the code is as it was, or whole. */
bool patch_module(const struct module *module);
