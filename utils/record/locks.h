/*
 * --locks patches the mutex functions where they are defined, so that it makes no difference who
 * calls them. It needs nothing but triggers.
 */
#pragma once

#include "format/lock_functions.h"
#include "plan/image.h"

/* Call it after the user's options are in the filter. Returns LOCKS_FACT's value, or NULL. */
const char *add_lock_triggers(struct filter *filter, struct error *error);

/* "queue+0x28" for an address inside a variable, else NULL. */
const char *member_name_at(const struct image *image, uint64_t address);
