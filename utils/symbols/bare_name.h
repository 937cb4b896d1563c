/*
 * Reduces a mangled C++ name to one that has only the function's scopes and its own name. What
 * libiberty cannot read is nearly always in the rest: the template arguments and the parameters.
 */
#pragma once

#include "base/buffer.h"

/* Appends a mangled name. Returns false, and appends nothing, if `mangled` is not understood. */
bool put_bare_name(struct buffer *out, const char *mangled);
