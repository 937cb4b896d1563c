/* Why debug information that a module was built with cannot be read. */
#pragma once

#include "symbols/debug_info.h"

/* `info` may be NULL. */
bool has_debug_gap(const struct debug_info *info);

/* Appends the cause and the cure, for the module at `path`. The paths are not escaped. */
void put_debug_gap(struct buffer *out, const struct debug_info *info, const char *path);
