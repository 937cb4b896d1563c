/* What the options say of a script, for `script` and for a recording with -S. */
#pragma once

#include "options/options.h"
#include "script/script.h"

struct script_settings script_settings_of(const struct options *options, bool is_recording);
