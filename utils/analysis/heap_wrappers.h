/* Functions such as xmalloc(), which allocate only on behalf of their callers. */
#pragma once

#include "analysis/heap.h"

/* Adds their names, which last as long as the view. False when memory runs out. */
bool find_heap_wrappers(const struct heap_profile *profile, struct string_map *names);
