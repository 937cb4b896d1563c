#include "record/clock.h"

#include "base/buffer.h"
#include "base/units.h"
#include "cpu.h"

#define UNIT_RATE (1LL << 48)
#define SHORTEST_CALIBRATION (500 * MICROSECOND)
#define LARGEST_SLEW MILLISECOND

uint64_t clock_now(const struct tick_clock *clock)
{
	struct timespec now;

	clock_gettime(clock->id, &now);
	return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

/* The tightest of a few tries, since any one may be interrupted. */
static struct clock_sample take_sample(const struct tick_clock *clock)
{
	struct clock_sample best = { 0 };
	uint64_t tightest = UINT64_MAX;

	for (int attempt = 0; attempt < 5; attempt++) {
		uint64_t before = read_cycle_counter(), time = clock_now(clock),
			 width = read_cycle_counter() - before;

		if (width < tightest)
			best = (struct clock_sample){ before + width / 2, time };
		tightest = MIN(tightest, width);
	}
	if (!clock->uses_cycle_counter)
		best.ticks = best.time;
	return best;
}

int64_t clock_skew(const struct tick_clock *clock)
{
	struct clock_sample now = take_sample(clock);

	return clock->rate ? (int64_t)(clock_time_of(clock, now.ticks) - now.time) : 0;
}

/* The kernel uses the counter only if it ticks steadily, and alike on all cores. */
static bool kernel_trusts_cycle_counter(void)
{
	AUTO_BUFFER struct buffer name = { 0 };

	return buffer_read_file(&name,
	                        "/sys/devices/system/clocksource/clocksource0/current_clocksource",
	                        64) == 0 &&
	       equals(buffer_text(&name), CYCLE_COUNTER_CLOCK_SOURCE "\n");
}

void clock_start(struct tick_clock *clock, clockid_t id, bool may_use_cycle_counter)
{
	*clock = (struct tick_clock){ .id = id,
		                      .uses_cycle_counter = may_use_cycle_counter &&
		                                            kernel_trusts_cycle_counter() };
	clock->first = clock->last = clock->anchor = take_sample(clock);
}

bool clock_correct(struct tick_clock *clock)
{
	if (clock_now(clock) < clock->next_correction)
		return false;

	struct clock_sample now = take_sample(clock);
	while (!clock->rate && now.time - clock->first.time < SHORTEST_CALIBRATION)
		now = take_sample(clock);

	uint64_t interval = MIN(now.time - clock->first.time, SECOND);
	uint64_t predicted = clock_time_of(clock, now.ticks);
	int64_t error = (int64_t)(now.time - predicted);
	bool has_stepped = clock->rate && (uint64_t)llabs(error) > LARGEST_SLEW + interval / 100;

	/* After a suspend or a change of the date, the last interval says nothing about the rate.
	 */
	if (!has_stepped && now.ticks != clock->last.ticks)
		clock->true_rate = (double)(now.time - clock->last.time) /
		                   (double)(now.ticks - clock->last.ticks);
	if (has_stepped || !clock->rate) {
		predicted = now.time;
		error = 0;
	}
	clock->anchor = (struct clock_sample){ now.ticks, predicted };
	clock->next_correction = now.time + interval;
	/* Corrections can come late, so the error is spread over a second at least. */
	clock->rate = (int64_t)(clock->true_rate * (1 + (double)error / SECOND) * UNIT_RATE);
	clock->last = now;
	return true;
}
