/* The names under which the views show sampled functions. */
#pragma once

#include "read/trace.h"

/*
 * Views take functions of one name for one, but scripts are full of functions that share a name or
 * have none. This adds " (FILE:LINE)" to the names of those. False when memory runs out.
 */
bool name_sampled_functions(struct trace *trace);
