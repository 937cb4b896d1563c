/* Turns the runtime's ticks into nanoseconds of a system clock. */
#pragma once

#include <time.h>

#include "base/common.h"

struct clock_sample {
	uint64_t ticks, time;
};

struct tick_clock {
	struct clock_sample anchor;
	int64_t rate; /* nanoseconds per tick, times 2^48 */
	double true_rate;
	struct clock_sample first, last;
	uint64_t next_correction;
	clockid_t id;
	bool uses_cycle_counter;
};

void clock_start(struct tick_clock *clock, clockid_t id, bool may_use_cycle_counter);

/*
 * Call this often. It keeps the conversion in step with the system clock, without jumps. Returns
 * whether the conversion has changed.
 */
bool clock_correct(struct tick_clock *clock);

uint64_t clock_now(const struct tick_clock *clock);

/* How far the converted times are ahead of the system clock at this moment. */
int64_t clock_skew(const struct tick_clock *clock);

/* What to add to a time of this clock to get that of the wall clock. */
int64_t wall_clock_offset(clockid_t id);

/*
 * Only the low 48 bits of the ticks are used, so the ticks must be from within a few hours of now.
 */
static inline uint64_t clock_time_of(const struct tick_clock *clock, uint64_t ticks)
{
	int64_t elapsed = (int64_t)((ticks - clock->anchor.ticks) << 16);

	return clock->anchor.time + (uint64_t)((__int128)elapsed * clock->rate >> 64);
}

static inline double clock_length_of(const struct tick_clock *clock, uint64_t ticks)
{
	return (double)ticks * (double)clock->rate / 0x1p48;
}
