/* Which row of the option table a name stands for. NULL if there is none. */
#pragma once

#include "options.h"

/* Any start of a name will do, if only one option has it. */
const struct option_row *find_long_option(const char *name, size_t length, struct error *error);
const struct option_row *find_short_option(char letter);
