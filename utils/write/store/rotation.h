/* Making way for a new trace: the earlier one is kept once, and the user's own files stay put. */
#pragma once

#include "base/error.h"

/* Whether a recording may go to `path`. Changes nothing. */
int rotation_check(const char *path, struct error *error);

/* Moves an earlier trace aside, and begins a new one. Returns its directory, locked. */
int rotate_and_create(const char *path, struct error *error);
