/* Where a thread stood still among untimed events, if no poll has seen it. */
#pragma once

#include "consume/ring_values.h"

/* A point between two untimed events: after the exits up to `returned`, which may be 0. */
struct ring_place {
	uint64_t position;
	uint32_t returned;
};

/* The first place up to `end` whose innermost call is open all the way from the tail to `end`. */
struct ring_place outermost_place(const struct drain *drain, struct ring_place end);

/* In the place of a function: whichever library call is open. */
#define ANY_LIBRARY_CALL UINT32_MAX

/* The places, from the tail up to an end, at which one function is the innermost. */
struct turns {
	struct ring_place first, last;
	size_t count;
	bool is_at_start, is_at_end;
	bool has_one_path; /* all of them have the same callers */
};

struct turns find_turns(const struct drain *drain, struct ring_place end, uint32_t function);

/* Samples in a row, all in one function's own code. */
struct sampled_stall {
	uint32_t function;
	uint64_t first, last;
};

/* The recorder calls it between drains, in order of time. `function` is 0 if none is known. */
void note_sample(struct consumer *consumer, uint64_t time, uint32_t function);

/* The first one between these times. False if there is none. */
bool find_sampled_stall(const struct consumer *consumer, uint64_t from, uint64_t to,
                        struct sampled_stall *stall);
