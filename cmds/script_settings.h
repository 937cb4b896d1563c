/* The settings of a script, taken from the options, for `script` and for a recording with -S. */
#pragma once

#include "options/options.h"
#include "script/script.h"

struct script_settings script_settings_of(const struct options *options, bool is_recording);
