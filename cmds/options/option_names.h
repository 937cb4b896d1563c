/*
 * Finds the row of the option table that a name stands for. The functions return NULL if there is
 * none.
 */
#pragma once

#include "options.h"

/* Accepts any prefix of a name, if only one option starts with it. */
const struct option_row *find_long_option(const char *name, size_t length, struct error *error);
const struct option_row *find_short_option(char letter);
