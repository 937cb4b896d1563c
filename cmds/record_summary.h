/* What the user is told when a recording has ended. */
#pragma once

#include "options/options.h"

void tell_of_recording(const struct options *options, const char *directory,
                       const struct record_result *result);
