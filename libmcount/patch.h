/* Carrying out a plan: mapping the annex and changing the module's code. */
#pragma once

#include "modules.h"

/* No thread may be running the module's code. On failure the code is as it was, or whole. */
bool patch_module(struct module *module);
