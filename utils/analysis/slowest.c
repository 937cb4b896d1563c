/*
 * The search takes three passes. The first reads digests, and finds the few that hold the longest
 * calls. The second looks at the exits in their chunks, which say how long a call took. The third
 * reads the chunks in which the longest calls begin and end, to get their arguments and callers. So
 * no stack is copied for a call that a longer one later displaces.
 */
#include "analysis/slowest.h"

#include "base/lock.h"
#include "base/parallel.h"
#include "read/cursor.h"
#include "read/off_cpu.h"

enum {
	LEAST_CHUNKS_PER_CALL = 4 /* with fewer, the first pass would rule out too few */
};

struct stretch {
	struct chunk_range range;
	uint64_t longest; /* of the calls that take part and end in it, plus 1; or 0 */
};

struct contest {
	struct view *view;
	struct names *names;
	const struct trace_function *functions;
	uint32_t function;
	size_t count;
	struct entrants {
		_Alignas(64) struct slow_calls calls;
		uint64_t shortest; /* a shorter call can no longer be among the longest */
		ARRAY(struct stretch) stretches;
	} workers[MAX_WORKERS];

	/* By task: whether a call there may have events far from both its ends. */
	atomic_bool *is_irregular;
};

struct inquiry {
	struct view *view;
	const atomic_bool *is_irregular;
	struct slow_calls *calls; /* in order of their start */
	struct map positions;     /* of the first call with that start, plus 1 */
	span_list spans;
	pthread_mutex_t lock;
};

typedef ARRAY(struct open_entry {
	uint64_t time;
	uint32_t function;
}) open_entries;

static void keep_first(struct slow_calls *calls, size_t count)
{
	for (; calls->count > count; calls->count--) {
		buffer_free(&ARRAY_LAST(calls).arguments);
		buffer_free(&ARRAY_LAST(calls).result);
		free(ARRAY_LAST(calls).callers.items);
	}
}

void slow_calls_free(struct slow_calls *calls)
{
	keep_first(calls, 0);
	free(calls->items);
	*calls = (struct slow_calls){ 0 };
}

static int by_start(const void *left_call, const void *right_call)
{
	const struct event *left = &((const struct slow_call *)left_call)->exit;
	const struct event *right = &((const struct slow_call *)right_call)->exit;

	return left->start != right->start ? COMPARE(left->start, right->start)
	       : left->task != right->task ? COMPARE(left->task, right->task)
	                                   : COMPARE(left->depth, right->depth);
}

static int by_length(const void *left, const void *right)
{
	int order = COMPARE(((const struct slow_call *)right)->exit.total,
	                    ((const struct slow_call *)left)->exit.total);

	return order ? order : by_start(left, right);
}

static bool keep_event(struct event *kept, struct buffer *values, const struct event *event)
{
	*kept = *event;
	values->size = 0;
	buffer_put(values, event->values, event->values ? event->values_size : 0);
	kept->values = values->size ? values->data : NULL;
	return !values->failed;
}

/* Sorting once for every `count` new calls costs no more than a heap would. */
static bool enter(struct entrants *entrants, size_t count, const struct event *exit)
{
	struct slow_calls *calls = &entrants->calls;

	if (calls->count == 2 * count) {
		ARRAY_SORT(calls, by_length);
		keep_first(calls, count);
		entrants->shortest = ARRAY_LAST(calls).exit.total;
	}
	return ARRAY_PUSH(calls, (struct slow_call){ 0 }) &&
	       keep_event(&ARRAY_LAST(calls).exit, &ARRAY_LAST(calls).result, exit);
}

static inline bool takes_part(const struct contest *contest, uint32_t function)
{
	return contest->function ? namesake_of(contest->names, function) == contest->function
	                         : !has_trait(&contest->functions[function], TRAIT_INSTANT);
}

static inline void watch_for_breaks(struct contest *contest, const struct event *event)
{
	if (UNLIKELY(rare_flags(event) | event->stack |
	             (event->kind == EVENT_ENTRY && event->time != event->start)) &&
	    !(event->flags & (EVENT_SEAM | EVENT_SKIPPED | EVENT_DIGEST | CALL_UNWOUND |
	                      CALL_UNFINISHED | CALL_ESTIMATED)))
		raise_flag(&contest->is_irregular[event->task]);
}

/* The exit with its awaits as a part of its time, if the call is a coroutine's. */
static inline const struct event *with_awaits(const struct contest *contest,
                                              const struct event *exit, struct event *room)
{
	if (LIKELY(!exit->stack) || !(contest->functions[exit->function].flags & TRACE_AWAITS))
		return exit;
	*room = *exit;
	room->total = exit->time - exit->start;
	return room;
}

static bool take_exits(void *context, unsigned worker, const struct batch *batch)
{
	struct contest *contest = context;
	struct entrants *entrants = &contest->workers[worker];

	for (const struct event *event = batch->begin; event < batch->end; event++) {
		struct event room;
		const struct event *exit = with_awaits(contest, event, &room);

		watch_for_breaks(contest, event);
		if (!(ends_a_call(exit) & (exit->total >= entrants->shortest)) ||
		    !takes_part(contest, exit->function))
			continue;
		if (!enter(entrants, contest->count, exit))
			return false;
		ARRAY_LAST(&entrants->calls).awaited = exit->total - event->total;
	}
	return true;
}

static uint64_t longest_in(const struct contest *contest, const struct digest *digest)
{
	uint64_t longest = 0;

	FOR_EACH(sums, &digest->sums)
		if (sums->calls && sums->longest >= longest && takes_part(contest, sums->function))
			longest = sums->longest + 1;
	return longest;
}

/* A task that is read without digests is one stretch. */
static bool take_digests(void *context, unsigned worker, const struct batch *batch)
{
	struct contest *contest = context;
	__typeof__(contest->workers->stretches) *stretches = &contest->workers[worker].stretches;
	const uint32_t task = batch->begin->task;

	if ((!stretches->count || ARRAY_LAST(stretches).range.task != task) &&
	    !ARRAY_PUSH(stretches, (struct stretch){ view_span_of(contest->view, task), 0 }))
		return false;
	for (const struct event *event = batch->begin; event < batch->end; event++) {
		const struct digest *digest = digest_of(event);

		watch_for_breaks(contest, event);
		if (digest &&
		    !ARRAY_PUSH(stretches,
		                (struct stretch){ digest->range, longest_in(contest, digest) }))
			return false;
		if (ends_a_call(event) && event->total >= ARRAY_LAST(stretches).longest &&
		    takes_part(contest, event->function))
			ARRAY_LAST(stretches).longest = event->total + 1;
	}
	return true;
}

static int by_longest(const void *left, const void *right)
{
	return COMPARE(((const struct stretch *)right)->longest,
	               ((const struct stretch *)left)->longest);
}

/* Each stretch has a call of its own, so the longest calls are in as many stretches at most. */
static bool choose_stretches(struct contest *contest, span_list *spans)
{
	__typeof__(contest->workers->stretches) *all = &contest->workers[0].stretches;
	bool is_fine = true;

	for (size_t worker = 1; worker < MAX_WORKERS; worker++)
		FOR_EACH(stretch, &contest->workers[worker].stretches)
			is_fine &= ARRAY_PUSH(all, *stretch);
	ARRAY_SORT(all, by_longest);
	for (size_t i = 0; i < all->count && all->items[i].longest; i++) {
		const struct chunk_range range = all->items[i].range;

		if (i >= contest->count && all->items[i].longest < all->items[i - 1].longest)
			break;
		for (uint32_t chunk = range.first_chunk; chunk < range.end_chunk; chunk++)
			is_fine &= ARRAY_PUSH(spans,
			                      (struct chunk_range){ range.task, chunk, chunk + 1 });
	}
	return is_fine;
}

/* A digest knows only how long a call has run. */
static bool has_coroutines(const struct trace *trace)
{
	FOR_EACH(function, trace_functions(trace))
		if (function->flags & TRACE_AWAITS)
			return true;
	return false;
}

static int hold_contest(struct contest *contest, struct error *error)
{
	const struct digest_request request = { .shortest = UINT64_MAX, .with_sums = true };
	span_list spans = { 0 };
	bool is_fine = view_spans(contest->view, 1, &spans);
	bool is_selective = contest->count * LEAST_CHUNKS_PER_CALL < spans.count &&
	                    !has_coroutines(view_trace(contest->view));

	spans.count = 0;
	if (is_fine && is_selective &&
	    trace_storage(view_trace(contest->view)).format->has_digests &&
	    !view_traits(contest->view).is_filtered && !view_has_range(contest->view))
		is_fine =
			read_digested(contest->view, &request, take_digests, contest, error) == 0 &&
			choose_stretches(contest, &spans) &&
			read_spans(contest->view, &spans, take_exits, contest);
	else
		is_fine =
			is_fine && read_in_parallel(contest->view, take_exits, contest, error) == 0;
	for (size_t worker = 0; worker < MAX_WORKERS; worker++)
		free(contest->workers[worker].stretches.items);
	free(spans.items);
	return is_fine ? 0 : fail_memory(error);
}

static bool gather_winners(struct contest *contest, struct slow_calls *winners)
{
	bool is_fine = true;

	for (size_t worker = 0; worker < MAX_WORKERS; worker++) {
		struct slow_calls *calls = &contest->workers[worker].calls;

		while (calls->count && is_fine &&
		       (is_fine = ARRAY_PUSH(winners, ARRAY_LAST(calls))))
			calls->count--;
		slow_calls_free(calls);
	}
	ARRAY_SORT(winners, by_length);
	keep_first(winners, contest->count);
	return is_fine;
}

/* Whether the call may not have run without a break: its stack was suspended, or a range cuts it.
 */
static bool is_in_pieces(const struct inquiry *inquiry, const struct slow_call *call)
{
	const struct event *exit = &call->exit;

	return (call->awaited || exit->time - exit->start != exit->total) &&
	       (inquiry->is_irregular[exit->task] || exit->stack || view_has_range(inquiry->view) ||
	        !view_traits(inquiry->view).decides_on_entry);
}

static bool holds_part_of(const struct inquiry *inquiry, const struct chunk_range *span,
                          const struct slow_call *call)
{
	const struct event *exit = &call->exit;
	const struct trace *trace = view_trace(inquiry->view);
	const struct chunk *chunks = trace_task(trace, span->task)->chunks.items;
	uint64_t from = chunks[span->first_chunk].header.first_time;
	uint64_t to = chunks[span->end_chunk - 1].header.last_time;

	if ((span->task != exit->task && !exit->stack) || exit->start > to || exit->time < from)
		return false;
	return is_in_pieces(inquiry, call) || exit->start >= from || exit->time <= to;
}

static bool is_same_call(const struct event *exit, const struct event *event)
{
	return exit->function == event->function && exit->depth == event->depth &&
	       exit->stack == event->stack && (exit->stack || exit->task == event->task);
}

static uint64_t time_off_cpu(const struct trace *trace, uint32_t task, uint64_t from, uint64_t to)
{
	struct off_cpu_time off = off_cpu_between(trace, task, from, to);

	return off.blocked + off.preempted;
}

static bool note_event(const struct inquiry *inquiry, struct slow_call *call,
                       const struct event *event, const open_entries *open)
{
	call->changes_thread |= event->task != call->exit.task;
	if (event->kind == EVENT_EXIT) {
		if (inquiry->calls->knows_cpu_time && is_in_pieces(inquiry, call))
			call->off_cpu += time_off_cpu(view_trace(inquiry->view), event->task,
			                              open->items[event->depth].time, event->time);
		return true;
	}
	if (!call->callers.count)
		for (size_t depth = event->depth - MIN(event->depth, MAX_CALLERS);
		     depth < event->depth; depth++)
			if (!ARRAY_PUSH(&call->callers, open->items[depth].function))
				return false;
	return !event->values || keep_event(&call->entry, &call->arguments, event);
}

static bool examine(struct inquiry *inquiry, const struct event *event, open_entries *open)
{
	const struct slow_calls *calls = inquiry->calls;
	size_t position = map_get(&inquiry->positions, event->start);
	bool is_fine = true;

	if (event->kind == EVENT_GAP)
		return true;
	if (!ARRAY_EXTEND(open, (size_t)event->depth + 1))
		return false;
	if (event->kind == EVENT_ENTRY)
		open->items[event->depth] = (struct open_entry){ event->time, event->function };
	for (; position && position <= calls->count &&
	       calls->items[position - 1].exit.start == event->start;
	     position++) {
		if (!is_same_call(&calls->items[position - 1].exit, event))
			continue;
		pthread_mutex_lock(&inquiry->lock);
		is_fine &= note_event(inquiry, &calls->items[position - 1], event, open);
		pthread_mutex_unlock(&inquiry->lock);
	}
	return is_fine;
}

static bool examine_span(void *context, unsigned worker, size_t job)
{
	struct inquiry *inquiry = context;
	const struct chunk_range *span = &inquiry->spans.items[job];
	bool is_wanted = false, is_fine = true;

	(void)worker;
	FOR_EACH(call, inquiry->calls)
		is_wanted = is_wanted || holds_part_of(inquiry, span, call);
	if (!is_wanted)
		return true;

	struct cursor *cursor = cursor_open(inquiry->view, span, 1);
	open_entries open = { 0 };
	for (struct batch batch; cursor && is_fine && cursor_read(cursor, &batch);)
		for (const struct event *event = batch.begin; is_fine && event < batch.end; event++)
			is_fine = examine(inquiry, event, &open);
	is_fine &= !cursor_has_failed(cursor);
	cursor_close(cursor);
	free(open.items);
	return is_fine;
}

static bool find_details(struct view *view, const atomic_bool *is_irregular,
                         struct slow_calls *calls)
{
	struct inquiry inquiry = { .view = view,
		                   .is_irregular = is_irregular,
		                   .calls = calls,
		                   .lock = PTHREAD_MUTEX_INITIALIZER };
	bool is_fine = view_spans(view, 1, &inquiry.spans);

	ARRAY_SORT(calls, by_start);
	for (size_t position = calls->count; is_fine && position > 0; position--)
		is_fine = map_set(&inquiry.positions, calls->items[position - 1].exit.start,
		                  position);
	is_fine = is_fine && run_in_parallel(inquiry.spans.count, examine_span, &inquiry);
	FOR_EACH(call, calls) {
		const struct event *exit = &call->exit;

		if (calls->knows_cpu_time && !is_in_pieces(&inquiry, call))
			call->off_cpu =
				time_off_cpu(view_trace(view), exit->task, exit->start, exit->time);
		call->off_cpu = MIN(call->off_cpu + call->awaited, exit->total);
	}
	ARRAY_SORT(calls, by_length);
	map_free(&inquiry.positions);
	free(inquiry.spans.items);
	return is_fine;
}

int find_slowest(struct view *view, uint32_t function, size_t count, bool knows_cpu_time,
                 struct slow_calls *calls, struct error *error)
{
	AUTO_FREE atomic_bool *is_irregular =
		calloc(trace_tasks(view_trace(view))->count + 1, sizeof(*is_irregular));
	struct contest contest = { .view = view,
		                   .names = view_names(view),
		                   .functions = trace_functions(view_trace(view))->items,
		                   .function =
		                           function ? namesake_of(view_names(view), function) : 0,
		                   .count = count,
		                   .is_irregular = is_irregular };
	int status = is_irregular ? hold_contest(&contest, error) : fail_memory(error);

	*calls = (struct slow_calls){ .knows_cpu_time = knows_cpu_time };
	bool is_fine = gather_winners(&contest, calls);
	if (status < 0)
		return -1;
	return is_fine && find_details(view, is_irregular, calls) ? 0 : fail_memory(error);
}
