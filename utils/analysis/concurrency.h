/* How many threads were at work at once. One that only lacks a CPU counts as at work. */
#pragma once

#include "read/view.h"

struct concurrency {
	ARRAY(uint64_t) times; /* by the number of threads at work */
	size_t most_alive;
};

/* Fails if the trace has neither waits nor context switches. Free `times` even then. */
int measure_concurrency(struct view *view, struct concurrency *concurrency, struct error *error);
