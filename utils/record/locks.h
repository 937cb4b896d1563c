/*
 * --locks patches the mutex functions where they are defined, so that it makes no difference who
 * calls them. It needs nothing but triggers.
 */
#pragma once

#include "format/lock_functions.h"
#include "plan/image.h"

/* Call it after the user's options are in the filter. Returns LOCKS_FACT's value, or NULL. */
const char *add_lock_triggers(struct filter *filter, struct error *error);
