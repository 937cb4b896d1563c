/* `live -p`. */
#pragma once

#include "options/options.h"

/* Whether the options ask for a recording of their own, and not for a change to one. */
bool wants_to_attach(const struct options *options);

int change_recording(const struct options *options, struct error *error);
