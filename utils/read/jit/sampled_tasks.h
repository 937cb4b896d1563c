/* Readers find a task's times by its chunks, but JIT code may run outside all recorded calls. */
#pragma once

#include "read/trace.h"

/*
 * Makes each task's chunks, and the trace's times, reach to the last stack sample. A task that has
 * no chunk gets an empty one. False when memory runs out.
 */
bool cover_stack_samples(struct trace *trace);
