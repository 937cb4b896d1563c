/*
 * There are two kinds of noise. Chance affects single calls, and the variance of the calls says how
 * much of it to expect in their sum. Drift slows all calls of a run: a busy neighbour on the same
 * core can double the time of a tight loop.
 *
 * Drift leaves signs. It slows the other functions too, it makes similar calls take different
 * times, and it never changes the number of calls. A difference is "sure" if chance cannot explain
 * it, and drift either is too small to explain it or has left none of those signs.
 *
 * Times that rest on untimed calls have errors of their own, which come on top. The fastest of
 * such calls says nothing at all.
 */
#include "analysis/noise.h"

#include <math.h>

#include "analysis/trace_facts.h"
#include "base/units.h"

#define DEVIATIONS 3
#define SENSITIVITY 3    /* one function may drift this many times as much as the others */
#define MIN_WITNESS 0.05 /* witnesses count only if they have this share of the function's time */
#define CALM_CHANGE 0.1  /* a calm witness's fastest call has changed by at most this share */
#define MIN_CALM_WITNESS 0.2
/* The drift allowed in blocked time, which a slow CPU does not stretch. */
#define WAITING_DRIFT 0.5
/* Allowed for page faults, cold caches and interrupts in a short run. */
#define COLD_START MILLISECOND
#define TIME_SLICE (10 * MILLISECOND)  /* what one pre-emption may cost */
#define WAKEUP_DELAY (2 * MILLISECOND) /* the wait for a CPU after a wakeup, on a busy machine */
#define CLOCK_GRAIN 100                /* nanoseconds by which a call's hooks and the clock vary */

/* An estimate rests on about one sample for so much of its time. */
#define SAMPLE_PERIOD (500.0 * MICROSECOND)
#define ESTIMATE_ERROR 0.5   /* the share by which estimates may be off, however many there are */
#define HOOK_TIME_ERROR 0.25 /* the same, of the time that was taken out for the hooks */
#define HOOK_COST_MARGIN 2   /* timed hooks also slow the code around them */

/* How much drift is allowed for, as a share of the time. */
struct doubt {
	double least, most; /* the bounds, when the witnesses' drift decides */
	double unwitnessed; /* the share when there are no witnesses */
	/*
	 * A steady slowdown must be this many times the share by which the mean call exceeds the
	 * fastest.
	 */
	double per_jitter;
	/* Nanoseconds for each wakeup, since the wait for a CPU after a sleep counts as blocked. */
	double per_wakeup;
};

/*
 * If both runs are of the same program and arguments, a real change is less likely, so more drift
 * is allowed.
 */
static const struct doubt of_same_program = { 0.5, 1.5, 1.5, 12, TIME_SLICE },
			  of_another = { 0.25, 0.8, 0.5, 2, WAKEUP_DELAY };

static bool has_module(const struct trace *trace, const char *build_id)
{
	FOR_EACH(module, trace_modules(trace))
		if (module->build_id && equals(module->build_id, build_id))
			return true;
	return false;
}

static bool is_same_program(const struct trace *base, const struct trace *other)
{
	const char *first = trace_run(base)->arguments, *second = trace_run(other)->arguments;

	FOR_EACH(module, trace_modules(other))
		if (module->build_id && !has_module(base, module->build_id))
			return false;
	return *trace_info(base, "build id") &&
	       (first && second ? equals(first, second) : first == second);
}

static uint64_t guess_preempted(const struct trace *trace)
{
	const struct run_info *run = trace_run(trace);
	double delays =
		run->voluntary_switches * WAKEUP_DELAY + run->involuntary_switches * TIME_SLICE;
	double off_cpu = run->elapsed_seconds * (double)trace_tasks(trace)->count -
	                 run->system_seconds - run->user_seconds;

	FOR_EACH(task, trace_tasks(trace))
		off_cpu -= (double)task->record.waited / SECOND;
	return (uint64_t)fmin(fmax(fmin(delays, off_cpu * SECOND), 0), 1e18);
}

static struct disturbance disturbance_of(const struct trace *trace, bool is_seen)
{
	double longest = 0, slowdown = 1;
	uint64_t preempted = 0;

	if (!is_seen)
		return (struct disturbance){ .slowdown = 1, .unseen = guess_preempted(trace) };
	FOR_EACH(task, trace_tasks(trace)) {
		if (!task->chunks.count)
			continue;

		uint64_t start = task->chunks.items[0].header.first_time;
		uint64_t end = ARRAY_LAST(&task->chunks).header.last_time;
		struct off_cpu_time off = off_cpu_between(
			trace, (uint32_t)(task - trace_tasks(trace)->items), start, end);
		double running = (double)(end - start) - (double)(off.blocked + off.preempted);

		preempted += off.preempted;
		if (running > longest) {
			longest = running;
			slowdown = 1 + (double)off.preempted / running;
		}
	}
	return (struct disturbance){ slowdown, trace_tasks(trace)->count > 1 ? preempted : 0,
		                     .unseen = 0 };
}

static double extra_hooks_of(const struct trace *trace, const struct trace *other)
{
	struct call_counts own = trace_counts(trace), others = trace_counts(other);
	struct call_cost cost = trace_run(trace)->hook_cost;
	double calls = (double)(own.all - own.untimed) - (double)(others.all - others.untimed);

	return fmax(calls, 0) * (cost.inside + cost.outside);
}

int noise_init(struct noise *noise, struct view *const views[2], struct error *error)
{
	noise->has_switches = has_context_switches(view_trace(views[0])) &&
	                      has_context_switches(view_trace(views[1]));
	noise->is_same_program = is_same_program(view_trace(views[0]), view_trace(views[1]));
	for (size_t side = 0; side < 2; side++) {
		if (noise->has_switches && off_cpu_load(view_trace(views[side]), error) < 0)
			return -1;
		noise->sides[side] = disturbance_of(view_trace(views[side]), noise->has_switches);
		noise->sides[side].extra_hooks =
			extra_hooks_of(view_trace(views[side]), view_trace(views[!side]));
	}
	return 0;
}

static double witnessed_by(const struct statistics *const sides[2], size_t side)
{
	double calls = (double)sides[side]->calls;

	return fabs(calls - (double)sides[!side]->calls) <= calls / 100 ? (double)sides[side]->self
	                                                                : 0;
}

/*
 * Like witnessed_by(), but only if the function has enough calls, and its fastest call is about as
 * fast in both runs.
 */
static double witnessed_calmly_by(const struct statistics *const sides[2], size_t side)
{
	double first = (double)sides[0]->selves.min, second = (double)sides[1]->selves.min;

	if (sides[0]->selves.estimates || sides[1]->selves.estimates)
		return 0;
	return sides[side]->calls >= ENOUGH_CALLS && fabs(second - first) <= first * CALM_CHANGE
	               ? witnessed_by(sides, side)
	               : 0;
}

void noise_add_witness(struct noise *noise, const struct statistics *const sides[2])
{
	for (size_t side = 0; side < 2; side++) {
		noise->sides[side].witnessed += witnessed_by(sides, side);
		noise->sides[side].witnessed_calmly += witnessed_calmly_by(sides, side);
	}
}

static double estimated_share(const struct sample *sample)
{
	return (double)sample->times.estimates / (double)MAX(sample->calls, 1);
}

/* The variance of the sum of the sample's times. */
static double variance_of(const struct sample *sample)
{
	double sum = (double)sample->times.sum;

	return sample->calls
	               ? fmax(sample->times.sum_of_squares - sum * sum / (double)sample->calls, 0) +
	                         sum * estimated_share(sample) * SAMPLE_PERIOD
	               : 0;
}

/* Two samples to compare. `more` is the one with more time. */
struct contest {
	const struct sample *less, *more;
	const struct disturbance *of_less, *of_more;
	const struct doubt *doubt;
	double others_drift; /* how much slower the witnesses were; NAN if there are none */
};

/* How much growth may come from the way in which the times were estimated. */
static double estimate_error(const struct contest *contest)
{
	const struct sample *less = contest->less, *more = contest->more;
	double share = fmax(estimated_share(less), estimated_share(more));
	double taken_out = (double)less->times.taken_out + (double)more->times.taken_out;

	if (!share && !taken_out)
		return 0;
	return (double)less->times.sum * share * ESTIMATE_ERROR + taken_out * HOOK_TIME_ERROR +
	       contest->of_more->extra_hooks * HOOK_COST_MARGIN;
}

static bool knows_fastest_calls(const struct contest *contest)
{
	const struct sample *less = contest->less, *more = contest->more;

	return MIN(less->calls, more->calls) >= ENOUGH_CALLS && !less->times.estimates &&
	       !more->times.estimates;
}

/* What the fastest call has surely taken, in the sample with more time. */
static double fastest_of_more(const struct contest *contest)
{
	return (double)contest->more->times.min -
	       estimate_error(contest) / (double)MAX(contest->more->calls, 1);
}

/*
 * Returns by what share the fastest call became slower, or 0 if drift could explain it. Drift
 * cannot if the calls all take nearly the same time.
 */
static double steady_slowdown(const struct contest *contest)
{
	const struct sample *less = contest->less, *more = contest->more;
	double first = (double)less->times.min, second = (double)more->times.min;

	if (!knows_fastest_calls(contest) || fastest_of_more(contest) - first <= CLOCK_GRAIN)
		return 0;

	double slowdown = (second - first) / (first + CLOCK_GRAIN);
	double jitter = (double)more->times.sum / (double)more->calls / second - 1;
	bool is_steady = slowdown > jitter * contest->doubt->per_jitter &&
	                 !(slowdown <= contest->others_drift * SENSITIVITY);

	if (more->waits.blocked <= more->times.sum / 2)
		return is_steady ? slowdown : 0;

	/*
	 * If most wakeups were delayed by much more than this change, the fastest call may have
	 * been delayed too.
	 */
	if (second - first <= fmin(jitter * second, contest->doubt->per_wakeup))
		return 0;

	/*
	 * A slow CPU does not stretch the shortest of many waits, so a longer one is a real change.
	 */
	bool has_waited = (second - first) * (double)more->calls >
	                  (double)(more->times.sum - more->waits.blocked);
	return is_steady || has_waited ? slowdown : 0;
}

/*
 * A single stall, such as a virtual machine has without any record, increases the variance of the
 * calls. So a growth also counts if even the fastest call now takes far longer than a usual call
 * did before.
 */
static bool is_beyond_chance(const struct contest *contest, double growth)
{
	const struct sample *less = contest->less, *more = contest->more;

	if (growth > DEVIATIONS * sqrt(variance_of(less) + variance_of(more)))
		return true;
	if (growth <= 0 || !knows_fastest_calls(contest))
		return false;

	double usual =
		((double)less->times.sum - (double)less->times.max) / (double)(less->calls - 1);
	return fastest_of_more(contest) > (fmax(usual, (double)less->times.min) + CLOCK_GRAIN) *
	                                          (1 + SENSITIVITY * contest->doubt->most);
}

static double allowed_drift(const struct contest *contest, double time)
{
	const struct doubt *doubt = contest->doubt;
	double blocked = fmin((double)contest->less->waits.blocked, time);
	double share =
		isnan(contest->others_drift)
			? doubt->unwitnessed
			: fmin(doubt->least + contest->others_drift * SENSITIVITY, doubt->most);

	return (time - blocked) * share + blocked * WAITING_DRIFT + COLD_START +
	       (double)contest->of_more->unseen +
	       fmin((double)contest->more->waits.blocked,
	            (double)contest->of_more->among_peers +
	                    (double)contest->more->waits.periods * doubt->per_wakeup);
}

static double sure_growth(const struct contest *contest)
{
	const struct sample *less = contest->less, *more = contest->more;
	double base = (double)less->times.sum, expected = base;

	/* A loop that runs until a deadline makes more calls when it gets more of the CPU. */
	if (more->calls > less->calls)
		expected *= fmax(contest->of_less->slowdown / contest->of_more->slowdown, 1);

	double growth = (double)more->times.sum - expected;
	if (!is_beyond_chance(contest, growth))
		return 0;
	if (!less->calls || growth > allowed_drift(contest, expected) + estimate_error(contest))
		return growth;

	double shown =
		base * (double)more->calls / (double)less->calls * (1 + steady_slowdown(contest)) -
		expected;
	return shown >= growth / 3 ? fmin(shown, growth) : 0;
}

/* The self time of the witnesses, without the function itself and its callees. */
static double time_of_others(const struct noise *noise, const struct statistics *const own[2],
                             const struct sample samples[2], size_t side)
{
	double callees = (double)samples[side].times.sum - (double)samples[side].waits.blocked -
	                 (double)own[side]->self;

	return noise->sides[side].witnessed - witnessed_by(own, side) - fmax(callees, 0);
}

/*
 * The drift of the calm witnesses alone, or NAN if it is unknown. Without this, functions that have
 * all become slower would make each other look like drift.
 */
static double drift_of_calm_others(const struct noise *noise, const struct statistics *const own[2],
                                   const struct sample *sample, size_t less)
{
	double before = noise->sides[less].witnessed_calmly - witnessed_calmly_by(own, less);
	double after = noise->sides[!less].witnessed_calmly - witnessed_calmly_by(own, !less);

	return !noise->is_same_program && before > (double)sample->times.sum * MIN_CALM_WITNESS
	               ? fmax(after / before - 1, 0)
	               : NAN;
}

double sure_change(const struct noise *noise, const struct statistics *const own[2],
                   const struct sample samples[2])
{
	size_t more = samples[1].times.sum >= samples[0].times.sum, less = !more;
	double before = time_of_others(noise, own, samples, less);
	double after = time_of_others(noise, own, samples, more);
	struct contest contest = {
		.less = &samples[less],
		.more = &samples[more],
		.of_less = &noise->sides[less],
		.of_more = &noise->sides[more],
		.doubt = noise->is_same_program ? &of_same_program : &of_another,
		.others_drift = before > (double)samples[less].times.sum * MIN_WITNESS
		                        ? fmax(after / before - 1, 0)
		                        : NAN,
	};

	if (!isnan(contest.others_drift))
		contest.others_drift = fmin(contest.others_drift,
		                            drift_of_calm_others(noise, own, &samples[less], less));
	return more ? sure_growth(&contest) : -sure_growth(&contest);
}

double sure_change_of_self(const struct noise *noise, const struct statistics *const own[2])
{
	return sure_change(noise, own,
	                   (struct sample[]){ { own[0]->calls, own[0]->selves, { 0 } },
	                                      { own[1]->calls, own[1]->selves, { 0 } } });
}
