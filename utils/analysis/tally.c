#include "analysis/tally.h"

#include "analysis/hook_cost.h"
#include "analysis/log_histogram.h"
#include "base/parallel.h"

struct tally {
	uint64_t open_calls;
	struct statistics statistics;
};

/*
 * These figures are kept apart from the tallies, so that the usual report touches few cache lines.
 */
struct detailed_tally {
	struct log_histogram times;
	struct off_cpu_time asleep;
	struct total_details details;
};

/* Each worker has a tally for every function or task. Pages that it never touches cost nothing. */
struct worker {
	_Alignas(64) struct tally *tallies;
	/* The tally of the function's group, once it has been looked up. */
	struct tally **by_function;
	struct detailed_tally *detailed;
	uint64_t run_time;
	size_t waits_hint;
};

struct count {
	const struct grouping *grouping;
	const struct analysis_request *request;
	const struct trace_function *functions;
	size_t size;
	/*
	 * Functions of one name are merged only at the end, since uftrace does not count a call of
	 * an overload as recursion.
	 */
	bool keeps_namesakes_apart;
	bool has_untimed;
	bool assumes_no_fibers; /* for the waits */
	atomic_bool has_fibers;
	struct waits waits;
	struct worker workers[MAX_WORKERS];
};

static bool is_detailed(const struct analysis_request *request)
{
	return request->with_percentiles || request->with_outermost || request->with_waits;
}

static struct worker *worker_at(struct count *count, unsigned index)
{
	struct worker *worker = &count->workers[index];

	if (!worker->tallies) {
		worker->tallies = calloc(count->size + 1, sizeof(*worker->tallies));
		worker->by_function = calloc(count->size + 1, sizeof(void *));
		worker->detailed = calloc(count->size + 1, sizeof(*worker->detailed));
	}
	return worker->tallies && worker->by_function && worker->detailed ? worker : NULL;
}

static void count_outermost(const struct count *count, struct worker *worker,
                            struct total_details *details, const struct event *exit)
{
	struct waited waits = { 0 };

	if (count->request->with_waits)
		waits = waits_of_call(&count->waits, exit, &worker->waits_hint);
	if (count->request->with_cpus)
		cpus_of_call(&count->waits, exit, &details->cpus);
	waited_add(&details->waits, waits);
	time_stats_add(&details->outermost, !details->outermost_calls,
	               exit->total - waits.preempted, exit->start);
	details->outermost.estimates += is_untimed_call(exit);
	details->outermost.taken_out += exit->flags & CALL_TIMING ? time_taken_out(exit) : 0;
	details->outermost_calls++;
}

static inline bool count_exit(struct count *count, struct worker *worker, size_t index,
                              const struct event *exit, bool is_outermost)
{
	const struct analysis_request *request = count->request;
	struct detailed_tally *detailed = &worker->detailed[index];

	statistics_add(&worker->tallies[index].statistics, exit, is_outermost,
	               request->with_spreads);
	if (UNLIKELY(count->assumes_no_fibers) &&
	    (exit->stack || (exit->flags & (EVENT_SUSPENDED | EVENT_SEAM)) == EVENT_SUSPENDED)) {
		count->has_fibers = true;
		return false;
	}
	if (UNLIKELY(exit->flags & EVENT_SUSPENDED))
		return true;
	if (UNLIKELY(!exit->depth))
		worker->run_time += exit->total;
	if (!is_detailed(request))
		return true;
	if (is_outermost)
		count_outermost(count, worker, &detailed->details, exit);
	return !request->with_percentiles || !ends_a_call(exit) ||
	       log_histogram_add(&detailed->times, exit->total);
}

/*
 * Counts events without branching on their kind, since a CPU cannot predict the order of entries
 * and exits. Returns the first event that it has not handled.
 */
ALWAYS_INLINE const struct event *count_plain_events(struct tally *const *by_function,
                                                     const struct event *event,
                                                     const struct event *end, bool has_untimed)
{
	for (; event < end; event++) {
		struct tally *tally = by_function[event->function];
		uint64_t is_exit = form_of(event);

		if (UNLIKELY(is_exit > 1 || !event->depth || !tally))
			break;
		tally->open_calls += 1 - 2 * is_exit;
		tally->statistics.calls += is_exit;
		tally->statistics.total += event->total & -(uint64_t)(tally->open_calls == 0);
		tally->statistics.self += event->self & -is_exit;
		if (has_untimed)
			tally->statistics.totals.estimates += is_untimed_call(event) & is_exit;
	}
	return event;
}

static void add_spreads(struct statistics *statistics, struct total_details *details,
                        const struct call_spreads *spreads)
{
	const struct time_stats *recursive = &spreads->totals[false];

	details->outermost_calls = spreads->outermost_calls;
	details->outermost = statistics->totals = spreads->totals[true];
	statistics->selves = spreads->selves;
	if (statistics->calls > spreads->outermost_calls)
		time_stats_merge(&statistics->totals, recursive, !spreads->outermost_calls);
}

/* Adds the calls that a digest has left out. They are never outside all calls. */
static void count_digest(const struct count *count, struct worker *worker,
                         const struct digest *digest)
{
	FOR_EACH(sums, &digest->sums) {
		bool is_by_thread = count->request->by == BY_THREAD;
		size_t index = is_by_thread ? digest->range.task
		                            : group_of(count->grouping, sums->function);
		struct statistics statistics = { sums->calls, is_by_thread ? 0 : sums->total,
			                         sums->self,
			                         .totals.estimates = sums->untimed_calls };

		if (sums->calls && digest->spreads.count) {
			struct total_details details = { 0 };

			add_spreads(&statistics, &details,
			            &digest->spreads.items[sums - digest->sums.items]);
			if (is_detailed(count->request) && !is_by_thread)
				details_merge(&worker->detailed[index].details, &details);
		}
		statistics_merge(&worker->tallies[index].statistics, &statistics);
	}
}

static bool count_functions(void *context, unsigned worker_index, const struct batch *batch)
{
	struct count *count = context;
	struct worker *worker = worker_at(count, worker_index);
	const bool is_plain = !count->request->with_spreads && !is_detailed(count->request);

	for (const struct event *event = batch->begin; worker && event < batch->end; event++) {
		if (is_plain && count->has_untimed)
			event = count_plain_events(worker->by_function, event, batch->end, true);
		else if (is_plain)
			event = count_plain_events(worker->by_function, event, batch->end, false);
		if (event == batch->end)
			break;
		if (event->kind == EVENT_GAP) {
			if (digest_of(event))
				count_digest(count, worker, digest_of(event));
			continue;
		}

		uint32_t group = count->keeps_namesakes_apart
		                         ? event->function
		                         : group_of(count->grouping, event->function);
		struct tally *tally = worker->by_function[event->function] =
			&worker->tallies[group];
		if (event->kind == EVENT_ENTRY)
			tally->open_calls++;
		else if (!count_exit(count, worker, group, event, --tally->open_calls == 0))
			return false;
	}
	return worker != NULL;
}

static bool count_tasks(void *context, unsigned worker_index, const struct batch *batch)
{
	struct count *count = context;
	struct worker *worker = worker_at(count, worker_index);

	for (const struct event *event = batch->begin; worker && event < batch->end; event++) {
		if (UNLIKELY(digest_of(event)))
			count_digest(count, worker, digest_of(event));
		if (event->kind != EVENT_EXIT)
			continue;

		enum function_kind kind = count->functions[event->function].kind;
		if (kind_has(kind, TRAIT_EVENT))
			continue;
		if (!count_exit(count, worker, event->task, event, event->depth == 0))
			return false;

		struct off_cpu_time *asleep = &worker->detailed[event->task].asleep;
		if (UNLIKELY(kind == KIND_BLOCKED) && ends_a_call(event))
			asleep->blocked += event->total;
		else if (UNLIKELY(kind == KIND_PREEMPTED) && ends_a_call(event))
			asleep->preempted += event->total;
	}
	return worker != NULL;
}

void details_merge(struct total_details *into, const struct total_details *from)
{
	if (!from->outermost_calls)
		return;
	waited_add(&into->waits, from->waits);
	time_stats_merge(&into->outermost, &from->outermost, !into->outermost_calls);
	into->outermost_calls += from->outermost_calls;
	CPU_OR(&into->cpus, &into->cpus, &from->cpus);
}

static void set_percentiles(struct tallied *sum, const struct log_histogram *times)
{
	static const unsigned percents[] = { [P50] = 50, [P90] = 90, [P99] = 99 };
	const struct time_stats *spread = &sum->statistics.totals;

	for (size_t i = 0; i < PERCENTILE_COUNT; i++) {
		uint64_t time = log_histogram_percentile(times, percents[i]);

		sum->details.percentiles[i] = MIN(MAX(time, spread->min), spread->max);
	}
}

static bool join_namesakes(const struct count *count, struct worker *worker)
{
	for (uint32_t function = 0; worker->tallies && function < count->size; function++) {
		uint32_t group = worker->by_function[function] ? group_of(count->grouping, function)
		                                               : function;

		if (group == function)
			continue;
		statistics_merge(&worker->tallies[group].statistics,
		                 &worker->tallies[function].statistics);
		worker->tallies[function] = (struct tally){ 0 };
		details_merge(&worker->detailed[group].details,
		              &worker->detailed[function].details);
		if (!log_histogram_merge(&worker->detailed[group].times,
		                         &worker->detailed[function].times))
			return false;
	}
	return true;
}

static bool add_up(struct count *count, size_t index, tallied_list *list)
{
	struct tallied sum = { .index = index };
	struct log_histogram times = { 0 };
	bool is_fine = true;

	for (struct worker *worker = count->workers; worker < count->workers + MAX_WORKERS;
	     worker++) {
		if (!worker->tallies)
			continue;
		sum.run_time += worker->run_time;
		statistics_merge(&sum.statistics, &worker->tallies[index].statistics);
		if (!is_detailed(count->request) && count->request->by != BY_THREAD)
			continue;

		const struct detailed_tally *detailed = &worker->detailed[index];
		sum.asleep.blocked += detailed->asleep.blocked;
		sum.asleep.preempted += detailed->asleep.preempted;
		details_merge(&sum.details, &detailed->details);
		is_fine &= log_histogram_merge(&times, &detailed->times);
	}
	if (times.size)
		set_percentiles(&sum, &times);
	log_histogram_free(&times);
	return is_fine &&
	       (!(sum.statistics.calls || sum.statistics.total) || ARRAY_PUSH(list, sum));
}

static void count_free(struct count *count)
{
	for (struct worker *worker = count->workers; worker < count->workers + MAX_WORKERS;
	     worker++) {
		for (size_t i = 0;
		     count->request->with_percentiles && worker->detailed && i < count->size; i++)
			free(worker->detailed[i].times.counts);
		free(worker->tallies);
		free(worker->by_function);
		free(worker->detailed);
	}
	waits_free(&count->waits);
}

static uint32_t group_in(const void *grouping, uint32_t function)
{
	return group_of(grouping, function);
}

static int read_calls(struct count *count, struct error *error)
{
	const struct analysis_request *request = count->request;
	const struct view *view = count->grouping->view;
	const batch_taker take = request->by == BY_THREAD ? count_tasks : count_functions;
	const struct digest_request sums = { .shortest = UINT64_MAX,
		                             .with_sums = true,
		                             .with_spreads =
		                                     request->with_spreads || is_detailed(request),
		                             .keeps_waits = request->with_waits,
		                             .group_of = request->by == BY_THREAD ? NULL : group_in,
		                             .grouping = count->grouping };

	if (request->compensates && !count->has_untimed)
		return read_compensated(view, take, count, error);
	/* These need each single call. */
	if (request->with_percentiles || request->with_cpus)
		return read_in_parallel(view, take, count, error);
	return read_digested(view, &sums, take, count, error);
}

/* Sets `*has_fibers` and fails if it was false, and the waits turn out to need it. */
static int tally(const struct grouping *grouping, const struct analysis_request *request,
                 bool *has_fibers, tallied_list *list, struct error *error)
{
	const struct view *view = grouping->view;
	bool is_by_thread = request->by == BY_THREAD;
	struct count count = {
		.grouping = grouping,
		.request = request,
		.functions = trace_functions(view_trace(view))->items,
		.size = is_by_thread ? trace_tasks(view_trace(view))->count
		                     : trace_functions(view_trace(view))->count,
		.assumes_no_fibers = request->with_waits && !*has_fibers,
		.has_untimed = trace_counts(view_trace(view)).untimed,
		.keeps_namesakes_apart =
			trace_storage(view_trace(view)).format->keeps_namesakes_apart &&
			!is_by_thread && !grouping->groups,
	};
	int result = !request->with_waits ? 0
	                                  : (*has_fibers ? waits_load : waits_load_without_fibers)(
						    &count.waits, view, error);

	if (result == 0)
		result = read_calls(&count, error);
	for (size_t i = 0; result == 0 && count.keeps_namesakes_apart && i < MAX_WORKERS; i++)
		if (!join_namesakes(&count, &count.workers[i]))
			result = fail_memory(error);
	for (size_t index = 0; result == 0 && index < count.size; index++)
		if ((is_by_thread || !has_trait(&count.functions[index], TRAIT_EVENT)) &&
		    !add_up(&count, index, list))
			result = fail_memory(error);
	*has_fibers = count.has_fibers;
	count_free(&count);
	return result;
}

/* Only a pass of its own can give the waits to fibers, so this first tries to do without. */
int tally_calls(const struct grouping *grouping, const struct analysis_request *request,
                tallied_list *list, struct error *error)
{
	bool has_fibers = !view_traits(grouping->view).decides_on_entry ||
	                  view_has_range(grouping->view) || request->with_cpus;
	int result = tally(grouping, request, &has_fibers, list, error);

	return has_fibers ? tally(grouping, request, &has_fibers, list, error) : result;
}
