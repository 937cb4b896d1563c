/*
 * Noise is of two kinds. Chance hits single calls, and the spread of the calls says how much of it
 * to expect in their sum. Drift slows all calls for a while, as a busy neighbour on the core does,
 * and no spread shows it. But it only adds time, so it seldom moves the fastest of many calls, and
 * never their number. A difference is sure if it is beyond chance, and either is beyond drift too
 * or shows in those two.
 */
#include "analysis/noise.h"

#include <math.h>

#include "base/units.h"
#include "trace/off_cpu.h"

#define DEVIATIONS 3
#define DRIFT 0.5                     /* of the faster side's time */
#define COLD_START MILLISECOND        /* page faults, caches and interrupts in a short run */
#define TIME_SLICE (10 * MILLISECOND) /* what one pre-emption may cost */
#define CLOCK_GRAIN 100               /* nanoseconds by which a call's hooks and the clock vary */
#define ENOUGH_CALLS 5                /* for the fastest to have been undisturbed */

bool have_switches(struct view *const views[2])
{
	return equals(trace_info(views[0]->trace, OFF_CPU_FACT), "yes") &&
	       equals(trace_info(views[1]->trace, OFF_CPU_FACT), "yes");
}

/* Both of the facts that it is for read "A / B ...". */
static void read_two(const struct trace *trace, const char *key, double numbers[2])
{
	char *end;

	numbers[0] = strtod(trace_info(trace, key), &end);
	numbers[1] = strtod(end + strspn(end, " /"), NULL);
}

static uint64_t guess_preempted(const struct trace *trace)
{
	double seconds[2], switches[2];

	read_two(trace, "cpu time", seconds);
	read_two(trace, "context switch", switches);

	double off_cpu =
		strtod(trace_info(trace, "elapsed time"), NULL) * (double)trace->tasks.count -
		seconds[0] - seconds[1];
	return (uint64_t)fmin(fmax(fmin(switches[1] * TIME_SLICE, off_cpu * SECOND), 0), 1e18);
}

static struct disturbance disturbance_of(const struct trace *trace, bool has_switches)
{
	double longest = 0, slowdown = 1;
	uint64_t preempted = 0;

	if (!has_switches)
		return (struct disturbance){ .slowdown = 1, .unseen = guess_preempted(trace) };
	FOR_EACH(task, &trace->tasks) {
		if (!task->chunks.count)
			continue;

		uint64_t start = task->chunks.items[0].header.first_time;
		uint64_t end = ARRAY_LAST(&task->chunks).header.last_time;
		struct off_cpu_time off =
			off_cpu_between(trace, (uint32_t)(task - trace->tasks.items), start, end);
		double running = (double)(end - start) - (double)(off.blocked + off.preempted);

		preempted += off.preempted;
		if (running > longest) {
			longest = running;
			slowdown = 1 + (double)off.preempted / running;
		}
	}
	return (struct disturbance){ slowdown, trace->tasks.count > 1 ? preempted : 0, 0 };
}

int measure_disturbances(struct view *const views[2], struct disturbance disturbances[2],
                         struct error *error)
{
	for (size_t side = 0; side < 2; side++) {
		if (have_switches(views) && off_cpu_load(views[side]->trace, error) < 0)
			return -1;
		disturbances[side] = disturbance_of(views[side]->trace, have_switches(views));
	}
	return 0;
}

/* Of the sum. */
static double variance_of(const struct sample *sample)
{
	double sum = (double)sample->times.sum;

	return sample->calls
	               ? fmax(sample->times.sum_of_squares - sum * sum / (double)sample->calls, 0)
	               : 0;
}

/* The ratio of the fastest calls, as far as it can be trusted. */
static double fastest_ratio(const struct sample *less, const struct sample *more)
{
	double first = (double)less->times.min, second = (double)more->times.min;

	if (MIN(less->calls, more->calls) < ENOUGH_CALLS || fabs(second - first) <= CLOCK_GRAIN)
		return 1;
	return (second + CLOCK_GRAIN) / (first + CLOCK_GRAIN);
}

static double sure_growth(const struct sample *less, const struct sample *more,
                          const struct disturbance *of_less, const struct disturbance *of_more)
{
	double base = (double)less->times.sum, expected = base;

	/* A loop that runs until some time makes more calls when it has more of the CPU. */
	if (more->calls > less->calls)
		expected *= fmax(of_less->slowdown / of_more->slowdown, 1);

	double growth = (double)more->times.sum - expected;
	if (growth <= DEVIATIONS * sqrt(variance_of(less) + variance_of(more)))
		return 0;
	if (growth > expected * DRIFT + COLD_START + (double)of_more->unseen +
	                     (double)MIN(more->blocked, of_more->among_peers))
		return growth;

	double shown = !less->calls ? growth
	                            : base * (double)more->calls / (double)less->calls *
	                                              fastest_ratio(less, more) -
	                                      expected;
	return shown >= growth / 2 ? fmin(shown, growth) : 0;
}

double sure_change(const struct sample samples[2], const struct disturbance disturbances[2])
{
	return samples[1].times.sum >= samples[0].times.sum
	               ? sure_growth(&samples[0], &samples[1], &disturbances[0], &disturbances[1])
	               : -sure_growth(&samples[1], &samples[0], &disturbances[1], &disturbances[0]);
}
