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

static inline bool count_exit(const struct count *count, struct worker *worker, size_t index,
                              const struct event *exit, bool is_outermost)
{
	const struct analysis_request *request = count->request;
	struct detailed_tally *detailed = &worker->detailed[index];

	statistics_add(&worker->tallies[index].statistics, exit, is_outermost,
	               request->with_spreads);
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

		uint32_t group = count->keeps_namesakes_apart
		                         ? event->function
		                         : group_of(count->grouping, event->function);
		struct tally *tally = worker->by_function[event->function] =
			&worker->tallies[group];
		if (event->kind == EVENT_ENTRY)
			tally->open_calls++;
		else if (event->kind == EVENT_EXIT &&
		         !count_exit(count, worker, group, event, --tally->open_calls == 0))
			return false;
	}
	return worker != NULL;
}

static bool count_tasks(void *context, unsigned worker_index, const struct batch *batch)
{
	struct count *count = context;
	struct worker *worker = worker_at(count, worker_index);

	for (const struct event *event = batch->begin; worker && event < batch->end; event++) {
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

int tally_calls(const struct grouping *grouping, const struct analysis_request *request,
                tallied_list *list, struct error *error)
{
	const struct view *view = grouping->view;
	bool is_by_thread = request->by == BY_THREAD;
	struct count count = {
		.grouping = grouping,
		.request = request,
		.functions = trace_functions(view_trace(view))->items,
		.size = is_by_thread ? trace_tasks(view_trace(view))->count
		                     : trace_functions(view_trace(view))->count,
		.has_untimed = trace_counts(view_trace(view)).untimed,
		.keeps_namesakes_apart =
			trace_storage(view_trace(view)).format->keeps_namesakes_apart &&
			!is_by_thread && !grouping->groups,
	};
	int result = request->with_waits ? waits_load(&count.waits, view, error) : 0;

	if (result == 0)
		result = (request->compensates ? read_compensated : read_in_parallel)(
			view, is_by_thread ? count_tasks : count_functions, &count, error);
	for (size_t i = 0; result == 0 && count.keeps_namesakes_apart && i < MAX_WORKERS; i++)
		if (!join_namesakes(&count, &count.workers[i]))
			result = fail_memory(error);
	for (size_t index = 0; result == 0 && index < count.size; index++)
		if ((is_by_thread || !has_trait(&count.functions[index], TRAIT_EVENT)) &&
		    !add_up(&count, index, list))
			result = fail_memory(error);
	count_free(&count);
	return result;
}
