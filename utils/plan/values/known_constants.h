/* The system's flags and constants, by name. */
#pragma once

#include "symbols/value_type.h"

/* Gives an enum the members of the built-in one with its name. False if there is none. */
bool find_known_constants(struct value_type *type);
