#pragma once

#include "analysis/heap.h"

/*
 * Gives each tally the path that the view shows of its stack, drops those that the filters leave
 * out, and adds up the rest. False when memory runs out.
 */
bool find_heap_paths(struct heap_profile *profile);
