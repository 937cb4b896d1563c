/* `live -p`. */
#pragma once

#include "options/options.h"

/* Whether the options ask for a new recording, and not for a change to one in progress. */
bool wants_to_attach(const struct options *options);

int change_recording(const struct options *options, struct error *error);
