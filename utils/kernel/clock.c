#include "kernel/clock.h"

#include "base/buffer.h"
#include "base/units.h"
#include "cpu.h"

#define UNIT_RATE (1LL << 48)
#define MIN_CALIBRATION (500 * MICROSECOND)
#define MAX_SLEW MILLISECOND
#define MAX_LIST_SIZE (4 << 20)
#define CURRENT_SOURCE "/sys/devices/system/clocksource/clocksource0/current_clocksource"
#define AVAILABLE_SOURCES "/sys/devices/system/clocksource/clocksource0/available_clocksource"

static uint64_t system_time(clockid_t id)
{
	struct timespec now;

	clock_gettime(id, &now);
	return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

uint64_t clock_now(const struct tick_clock *clock)
{
	return system_time(clock->id);
}

/*
 * Reads both clocks a few times and keeps the quickest reading, since any one may be interrupted.
 */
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

static bool has_word(const char *path, const char *word)
{
	AUTO_BUFFER struct buffer text = { 0 };

	buffer_read_file(&text, path, MAX_LIST_SIZE);

	char *rest = (char *)buffer_text(&text);
	for (const char *next; (next = strsep(&rest, " \t\n"));)
		if (equals(next, word))
			return true;
	return false;
}

/*
 * The counter must run at a constant rate and agree on all cores. The kernel uses or offers it as a
 * clock source only then. A guest may still prefer its hypervisor's clock, and Hyper-V's TSC page
 * is just the counter, scaled.
 */
static bool is_cycle_counter_sound(void)
{
	if (access(CURRENT_SOURCE, R_OK) < 0)
		return has_word("/proc/cpuinfo", "nonstop_tsc");
	return has_word(CURRENT_SOURCE, CYCLE_COUNTER_CLOCK_SOURCE) ||
	       has_word(CURRENT_SOURCE, "hyperv_clocksource_tsc_page") ||
	       ((has_word(CURRENT_SOURCE, "kvm-clock") || has_word(CURRENT_SOURCE, "xen") ||
	         has_word(CURRENT_SOURCE, "hyperv_clocksource_msr")) &&
	        has_word(AVAILABLE_SOURCES, CYCLE_COUNTER_CLOCK_SOURCE));
}

void clock_start(struct tick_clock *clock, clockid_t id, bool may_use_cycle_counter)
{
	*clock = (struct tick_clock){ .id = id,
		                      .uses_cycle_counter =
		                              may_use_cycle_counter && is_cycle_counter_sound() };
	clock->first = clock->last = clock->anchor = take_sample(clock);
}

bool clock_correct(struct tick_clock *clock)
{
	if (clock_now(clock) < clock->next_correction)
		return false;

	struct clock_sample now = take_sample(clock);
	while (!clock->rate && now.time - clock->first.time < MIN_CALIBRATION)
		now = take_sample(clock);

	uint64_t interval = MIN(now.time - clock->first.time, SECOND);
	uint64_t predicted = clock_time_of(clock, now.ticks);
	int64_t error = (int64_t)(now.time - predicted);
	bool has_stepped = clock->rate && (uint64_t)llabs(error) > MAX_SLEW + interval / 100;

	/*
	 * After a suspend or a change of the date, the last interval says nothing about the rate.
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
	/* The next correction may come late, so the error is spread over at least a second. */
	clock->rate = (int64_t)(clock->true_rate * (1 + (double)error / SECOND) * UNIT_RATE);
	clock->last = now;
	return true;
}

/* The thread may be interrupted between two readings, so the narrowest of a few brackets counts. */
int64_t wall_clock_offset(clockid_t id)
{
	uint64_t narrowest = UINT64_MAX, offset = 0;

	for (unsigned round = 0; id != CLOCK_REALTIME && round < 5; round++) {
		uint64_t before = system_time(id), wall = system_time(CLOCK_REALTIME);
		uint64_t width = system_time(id) - before;

		if (width < narrowest) {
			narrowest = width;
			offset = wall - before - width / 2;
		}
	}
	return (int64_t)offset;
}
