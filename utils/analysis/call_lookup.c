#include "analysis/call_lookup.h"

#include "base/parallel.h"
#include "base/units.h"
#include "read/cursor.h"
#include "read/digest/skim.h"
#include "read/jit/stacks.h"
#include "read/off_cpu.h"

#define CHUNKS_TO_SKIM 16

struct level {
	uint32_t function;
	uint32_t path;   /* UNKNOWN_PATH until a query needs it */
	uint64_t origin; /* the thread's clock, which leaves out pauses, as the call began */
};

struct worker {
	_Alignas(64) ARRAY(struct level) levels;
	uint64_t *times; /* by function, of the owner at hand */
	ARRAY(uint32_t) used;
	uint64_t hook_time;
	struct skimmer *skimmer;
};

struct lookup {
	struct view *view;
	span_list spans;
	struct worker workers[MAX_WORKERS];
	pthread_mutex_t lock; /* of the results */

	const path_queries *queries;
	struct path_table *paths;
	const stretch_list *stretches;
	struct map *times;
};

/* The times that a span answers for. The last one of a task has all later ones too. */
static struct trace_times times_of(const struct view *view, const struct chunk_range *span)
{
	const struct trace_task *task = view_task(view, span->task);

	return (struct trace_times){
		task->chunks.items[span->first_chunk].header.first_time,
		span->end_chunk == task->chunks.count
			? UINT64_MAX
			: task->chunks.items[span->end_chunk - 1].header.last_time
	};
}

static bool look_up(struct lookup *lookup, bool (*run)(void *context, unsigned worker, size_t job))
{
	bool is_fine =
		view_spans(lookup->view, lookup->stretches ? CHUNKS_TO_SKIM : 1, &lookup->spans) &&
		run_in_parallel(lookup->spans.count, run, lookup);

	for (struct worker *worker = lookup->workers; worker < lookup->workers + MAX_WORKERS;
	     worker++) {
		free(worker->levels.items);
		skimmer_free(worker->skimmer);
		free(worker->times);
		free(worker->used.items);
	}
	free(lookup->spans.items);
	return is_fine;
}

static uint32_t path_at(struct lookup *lookup, struct level *levels, size_t depth)
{
	while (depth && !has_trait(view_function(lookup->view, levels[depth - 1].function),
	                           TRAIT_HOOKED | TRAIT_SAMPLED))
		depth--;

	size_t known = depth;
	while (known && levels[known - 1].path == UNKNOWN_PATH)
		known--;

	uint32_t path = known ? levels[known - 1].path : 0;
	pthread_mutex_lock(&lookup->lock);
	for (; known < depth && path != UNKNOWN_PATH; known++) {
		uint32_t name = namesake_of(view_names(lookup->view), levels[known].function);

		levels[known].path = path =
			add_path_step(lookup->paths, (struct path_step){ path, name, NULL }, name);
	}
	pthread_mutex_unlock(&lookup->lock);
	return path;
}

static size_t queries_before(const path_queries *queries, uint32_t task, uint64_t time)
{
	return PARTITION_POINT(query, queries,
	                       query->task != task ? query->task < task : query->time < time);
}

/* The calls that a thread was in when it was last seen stay open for any later query. */
static bool answer_queries(void *context, unsigned worker_index, size_t job)
{
	struct lookup *lookup = context;
	struct worker *worker = &lookup->workers[worker_index];
	const struct chunk_range *span = &lookup->spans.items[job];
	const struct trace_times times = times_of(lookup->view, span);
	const uint64_t last_seen = view_task(lookup->view, span->task)
	                                   ->chunks.items[span->end_chunk - 1]
	                                   .header.last_time;
	size_t next = queries_before(lookup->queries, span->task, times.first), depth = 0;
	const size_t end = queries_before(lookup->queries, span->task, times.last);
	const struct path_query *queries = lookup->queries->items;

	if (next >= end)
		return true;

	struct cursor *cursor = cursor_open(lookup->view, span, 1);
	bool is_fine = cursor != NULL;
	for (struct batch batch; is_fine && next < end && cursor_read(cursor, &batch);) {
		for (const struct event *event = batch.begin; is_fine && event < batch.end;
		     event++) {
			const bool is_past = event->kind == EVENT_EXIT &&
			                     event->time >= last_seen &&
			                     (event->flags & (EVENT_SEAM | CALL_UNFINISHED));

			for (; next < end && UNLIKELY(is_past || queries[next].time < event->time);
			     next++)
				is_fine &= (*queries[next].path =
				                    path_at(lookup, worker->levels.items, depth)) !=
				           UNKNOWN_PATH;
			depth = event->depth + (event->kind == EVENT_ENTRY);
			is_fine =
				is_fine && ARRAY_EXTEND(&worker->levels, (size_t)event->depth + 1);
			if (is_fine)
				worker->levels.items[event->depth] =
					(struct level){ event->function, UNKNOWN_PATH, 0 };
		}
	}
	is_fine &= !cursor_has_failed(cursor);
	cursor_close(cursor);
	return is_fine;
}

static int by_task_and_time(const void *left_query, const void *right_query)
{
	const struct path_query *left = left_query, *right = right_query;

	return left->task != right->task ? COMPARE(left->task, right->task)
	                                 : COMPARE(left->time, right->time);
}

bool find_paths(struct view *view, path_queries *queries, struct path_table *paths)
{
	struct lookup lookup = { view, .lock = PTHREAD_MUTEX_INITIALIZER, .queries = queries,
		                 .paths = paths };

	FOR_EACH(query, queries)
		*query->path = 0;
	ARRAY_SORT(queries, by_task_and_time);
	return look_up(&lookup, answer_queries);
}

static bool add_time(struct map *times, uint32_t owner, uint32_t function, uint64_t time)
{
	const uint64_t key = (uint64_t)owner << 32 | function;

	return !time || map_set(times, key, map_get(times, key) + time);
}

static bool hand_in_times(struct lookup *lookup, struct worker *worker, uint32_t owner)
{
	pthread_mutex_lock(&lookup->lock);

	bool is_fine = add_time(lookup->times, owner, IN_THE_HOOKS, worker->hook_time);
	FOR_EACH(function, &worker->used) {
		if (*function)
			is_fine &= add_time(lookup->times, owner,
			                    namesake_of(view_names(lookup->view), *function),
			                    worker->times[*function]);
		worker->times[*function] = 0;
	}
	pthread_mutex_unlock(&lookup->lock);
	worker->used.count = worker->hook_time = 0;
	return is_fine;
}

/* The time between two events, of which `function` ran for `length`, and the hooks for the rest. */
struct turn {
	uint64_t from, to, length;
	uint32_t function;
};

static inline void add_turn(struct worker *worker, uint32_t function, uint64_t length,
                            uint64_t whole)
{
	if (UNLIKELY(!worker->times[function]) && length)
		worker->used.items[worker->used.count++] = function;
	worker->times[function] += length;
	worker->hook_time += whole - length;
}

/* For a turn that is not all within the stretch at hand. Moves on to the first that outlasts it. */
static bool divide_turn(struct lookup *lookup, struct worker *worker, const struct turn *turn,
                        const struct stretch **next, const struct stretch *end)
{
	for (; *next < end && (*next)->from < turn->to; ++*next) {
		const struct stretch *stretch = *next;
		const uint64_t from = MAX(turn->from, stretch->from),
			       to = MIN(turn->to, stretch->to);

		/* A pause is at the end of a turn, in the hook that ends it. */
		if (from < to)
			add_turn(worker, turn->function,
			         MIN(to, MAX(turn->from + turn->length, from)) - from, to - from);
		if (stretch->to > turn->to)
			break;
		if ((stretch + 1 == end || stretch[1].owner != stretch->owner) &&
		    !hand_in_times(lookup, worker, stretch->owner))
			return false;
	}
	return true;
}

/* Where a worker stands within one span. */
struct walk {
	const struct stretch *next, *end;
	uint64_t time, clock; /* of the last event; the clock leaves out pauses */
	uint32_t running;
};

static bool walk_events(struct lookup *lookup, struct worker *worker, struct walk *walk,
                        struct batch batch)
{
	for (const struct event *event = batch.begin; walk->next < walk->end && event < batch.end;
	     event++) {
		if (UNLIKELY(event->kind == EVENT_GAP)) {
			walk->time += event->flags & EVENT_SKIPPED ? event->total : 0;
			walk->clock += event->flags & EVENT_SKIPPED ? event->total : 0;
			continue;
		}
		if (!ARRAY_EXTEND(&worker->levels, (size_t)event->depth + 2))
			return false;

		/* The first level stands for the time outside all calls. */
		struct level *level = &worker->levels.items[event->depth + 1];
		const bool is_exit = event->kind == EVENT_EXIT;
		const uint64_t now =
			is_exit ? level->origin + event->total : event->time - event->total;
		const uint64_t whole = event->time - MIN(walk->time, event->time),
			       length = MIN(now - walk->clock, whole);

		if (LIKELY(walk->time >= walk->next->from && event->time < walk->next->to))
			add_turn(worker, walk->running, length, whole);
		else if (event->time > walk->next->from &&
		         !divide_turn(
				 lookup, worker,
				 &(struct turn){ walk->time, event->time, length, walk->running },
				 &walk->next, walk->end))
			return false;
		level->function = event->function;
		level->origin = now - (event->time != event->start ? event->self : 0);
		walk->running = level[-is_exit].function;
		walk->time = event->time;
		walk->clock = now;
	}
	return true;
}

static bool walk_all_calls(struct lookup *lookup, struct worker *worker, struct walk *walk,
                           const struct chunk_range *span)
{
	struct cursor *cursor = cursor_open(lookup->view, span, 1);
	bool is_fine = cursor != NULL;

	for (struct batch batch; is_fine && walk->next < walk->end && cursor_read(cursor, &batch);)
		is_fine = walk_events(lookup, worker, walk, batch);
	is_fine &= !cursor_has_failed(cursor);
	cursor_close(cursor);
	return is_fine;
}

static bool walk_long_calls(struct lookup *lookup, struct worker *worker, struct walk *walk,
                            const struct chunk_range *span)
{
	static const struct digest_request request = { MILLISECOND, .with_sums = true };
	struct digest digest = { 0 };

	if (!worker->skimmer)
		worker->skimmer = skimmer_create(view_trace(lookup->view), &request, NULL);

	bool is_fine = worker->skimmer && skim(worker->skimmer, *span, SIZE_MAX, &digest);
	FOR_EACH(sums, &digest.sums)
		add_turn(worker, sums->function, sums->self, sums->self);
	is_fine =
		is_fine && walk_events(lookup, worker, walk,
	                               (struct batch){ digest.events.items,
	                                               digest.events.items + digest.events.count });
	digest_free(&digest);
	return is_fine;
}

/* Then it does not matter when a short call was made, and the sums of a digest will do. */
static bool is_all_of_one_owner(const struct view *view, const struct chunk_range *span,
                                const struct walk *walk)
{
	const struct trace *trace = view_trace(view);
	const struct trace_times times = times_of(view, span);

	if (has_stack_samples(view_task(view, span->task)) || walk->next->from > times.first ||
	    walk->end[-1].to < times.last)
		return false;
	for (const struct stretch *stretch = walk->next + 1; stretch < walk->end; stretch++)
		if (stretch->owner != walk->next->owner || !off_cpu_is_loaded(trace) ||
		    off_cpu_between(trace, span->task, stretch[-1].to, stretch->from).preempted <
		            stretch->from - stretch[-1].to)
			return false;
	return true;
}

static bool measure_stretches(void *context, unsigned worker_index, size_t job)
{
	struct lookup *lookup = context;
	struct worker *worker = &lookup->workers[worker_index];
	const struct chunk_range *span = &lookup->spans.items[job];
	const struct trace_times times = times_of(lookup->view, span);
	const size_t function_count = trace_functions(view_trace(lookup->view))->count;
	const stretch_list *all = lookup->stretches;
	const size_t first =
		PARTITION_POINT(stretch, all,
	                        stretch->task != span->task ? stretch->task < span->task
	                                                    : stretch->to <= times.first);
	const size_t last =
		PARTITION_POINT(stretch, all,
	                        stretch->task != span->task ? stretch->task < span->task
	                                                    : stretch->from < times.last);
	struct walk walk = { all->items + first, all->items + last, times.first, times.first, 0 };

	if (first >= last)
		return true;
	if (!worker->times)
		worker->times = calloc(function_count, sizeof(*worker->times));
	worker->levels.count = 0;
	return worker->times && ARRAY_RESERVE(&worker->used, function_count) &&
	       (is_all_of_one_owner(lookup->view, span, &walk) ? walk_long_calls : walk_all_calls)(
		       lookup, worker, &walk, span) &&
	       (walk.next == walk.end || hand_in_times(lookup, worker, walk.next->owner));
}

static int by_task_and_start(const void *left_stretch, const void *right_stretch)
{
	const struct stretch *left = left_stretch, *right = right_stretch;

	return left->task != right->task ? COMPARE(left->task, right->task)
	                                 : COMPARE(left->from, right->from);
}

/* Moves as many stretches to `layer` as do not overlap. Both lists stay sorted. */
static bool take_layer(stretch_list *stretches, stretch_list *layer)
{
	size_t kept = 0;

	layer->count = 0;
	FOR_EACH(stretch, stretches) {
		if (layer->count && ARRAY_LAST(layer).task == stretch->task &&
		    ARRAY_LAST(layer).to > stretch->from)
			stretches->items[kept++] = *stretch;
		else if (!ARRAY_PUSH(layer, *stretch))
			return false;
	}
	stretches->count = kept;
	return true;
}

bool find_self_times(struct view *view, stretch_list *stretches, struct map *times)
{
	stretch_list layer = { 0 };
	bool is_fine = true;

	ARRAY_SORT(stretches, by_task_and_start);
	while (is_fine && stretches->count)
		is_fine = take_layer(stretches, &layer) &&
		          look_up(&(struct lookup){ view, .lock = PTHREAD_MUTEX_INITIALIZER,
		                                    .stretches = &layer, .times = times },
		                  measure_stretches);
	free(layer.items);
	return is_fine;
}
