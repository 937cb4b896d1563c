/* What `record` and `live` need of scripts. */
#pragma once

#include "options/options.h"

/* Like record_into(), with the script of -S, if there is one, running in the recorder. */
int record_with_script(const struct options *options, const char *directory, bool *has_trace,
                       struct error *error);
