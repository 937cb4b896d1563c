/*
 * Finds the blocks of a trace: reads those that describe the run, and notes where the others are.
 */
#pragma once

#include "read/trace.h"

int scan_trace(struct trace *trace, struct error *error);
