#include "analysis/sample_calls.h"

#include "base/parallel.h"
#include "read/cursor.h"

struct frame {
	uint64_t start;
	uint32_t function;
	uint32_t path; /* 0 until a sample needs it */
};

struct worker {
	_Alignas(64) ARRAY(struct frame) frames;
	uint32_t *open_calls; /* by group */
	uint32_t task;        /* its index, plus 1 */
	size_t next, end;     /* of the task's samples, those that are still to come */
};

/* The spans do not overlap in time, so no two workers write to the same result. */
struct join {
	const struct trace *trace;
	const sample_list *samples;
	struct sample_groups groups;
	struct sample_call *calls;
	bool is_unfiltered_pass;
	struct path_table *paths; /* or NULL */
	pthread_mutex_t lock;     /* of the paths */
	struct worker workers[MAX_WORKERS];
};

static size_t first_sample_from(const struct join *join, uint32_t task, uint64_t time)
{
	const struct task_record *record = &trace_task(join->trace, task)->record;
	const struct trace_sample key = { .time = time, .task = record->id, .tid = record->tid };

	return PARTITION_POINT(sample, join->samples, by_thread_and_time(sample, &key) < 0);
}

/* A worker gets the spans of a task in order, so it need only go forward. */
static void skip_to(const struct join *join, struct worker *worker, uint32_t task, uint64_t time)
{
	if (worker->task != task + 1) {
		worker->task = task + 1;
		worker->end = first_sample_from(join, task, UINT64_MAX);
	} else if (worker->next >= worker->end || join->samples->items[worker->next].time >= time) {
		return;
	}
	worker->next = first_sample_from(join, task, time);
}

/* Returns UNKNOWN_PATH when memory runs out. */
static uint32_t open_path(struct join *join, struct worker *worker)
{
	struct frame *frames = worker->frames.items;
	size_t known = worker->frames.count;

	while (known && !frames[known - 1].path)
		known--;

	uint32_t path = known ? frames[known - 1].path : 0;
	pthread_mutex_lock(&join->lock);
	for (; known < worker->frames.count && path != UNKNOWN_PATH; known++)
		path = frames[known].path = add_path_step(
			join->paths, (struct path_step){ path, frames[known].function, NULL },
			frames[known].function);
	pthread_mutex_unlock(&join->lock);
	return path;
}

static void place_samples(struct join *join, struct worker *worker, uint64_t until)
{
	for (; worker->next < worker->end && join->samples->items[worker->next].time < until;
	     worker->next++) {
		struct sample_call *call = &join->calls[worker->next];
		struct frame frame = ARRAY_LAST(&worker->frames);

		if (join->is_unfiltered_pass)
			call->is_in_hidden_call =
				call->function != frame.function || call->start != frame.start;
		else
			*call = (struct sample_call){
				frame.start, frame.function,
				join->paths ? open_path(join, worker) : 0,
				.is_in_own_group =
					worker->open_calls[join->groups.by_sample[worker->next]]
			};
	}
}

/* An entry that a filter of the recorder has held back comes later than its call began. */
static uint64_t moment_of(const struct event *event)
{
	return event->kind == EVENT_ENTRY && !(event->flags & EVENT_REOPENED) ? event->start
	                                                                      : event->time;
}

static bool take_batch(void *context, unsigned worker_index, const struct batch *batch)
{
	struct join *join = context;
	struct worker *worker = &join->workers[worker_index];
	const struct trace_function *functions = trace_functions(join->trace)->items;

	if (!worker->open_calls &&
	    !(worker->open_calls = calloc(join->groups.count, sizeof(*worker->open_calls))))
		return false;
	for (const struct event *event = batch->begin; event < batch->end; event++) {
		if (event->kind == EVENT_GAP ||
		    !has_trait(&functions[event->function], TRAIT_HOOKED))
			continue;

		uint32_t *open_calls =
			&worker->open_calls[join->groups.by_function[event->function]];
		if (worker->frames.count)
			place_samples(join, worker, moment_of(event));
		else
			skip_to(join, worker, event->task, moment_of(event));
		if (event->kind == EVENT_ENTRY) {
			if (!ARRAY_PUSH(&worker->frames,
			                (struct frame){ event->start, event->function, 0 }))
				return false;
			++*open_calls;
		} else if (worker->frames.count) {
			worker->frames.count--;
			--*open_calls;
		}
	}
	return true;
}

static int run_pass(struct join *join, const struct view *view, struct error *error)
{
	int result = read_in_parallel(view, take_batch, join, error);

	for (struct worker *worker = join->workers; worker < join->workers + MAX_WORKERS;
	     worker++) {
		free(worker->frames.items);
		free(worker->open_calls);
		*worker = (struct worker){ 0 };
	}
	return result;
}

static int find_hidden_calls(struct join *join, const struct view *view, struct error *error)
{
	AUTO_FREE struct view *unfiltered = view_variant(view, VIEW_ALL_CALLS);

	if (!unfiltered)
		return fail_memory(error);
	view_set_threads(unfiltered, view_settings(view)->tids, view_settings(view)->tid_count);
	join->is_unfiltered_pass = true;
	return run_pass(join, unfiltered, error);
}

static struct sample_call *find_calls(struct join *join, const struct view *view,
                                      struct error *error)
{
	join->calls = calloc(join->samples->count + 1, sizeof(*join->calls));
	if (!join->calls)
		fail_memory(error);
	else if (run_pass(join, view, error) == 0 &&
	         (!view_traits(view).is_filtered || find_hidden_calls(join, view, error) == 0))
		return join->calls;
	free(join->calls);
	return NULL;
}

struct sample_call *find_sample_calls(const struct view *view, const sample_list *samples,
                                      struct sample_groups groups, struct error *error)
{
	return find_calls(&(struct join){ view_trace(view), samples, .groups = groups }, view,
	                  error);
}

bool counts_outside_calls(const struct view *view, const struct trace_sample *sample)
{
	const struct view_settings *settings = view_settings(view);

	return !view_traits(view).selects_calls && !sample->was_filtered &&
	       view_shows_tid(view, sample->tid) && sample->time >= settings->from &&
	       (!settings->to || sample->time <= settings->to);
}

static bool needs_calls(const struct view *view, const sample_list *samples)
{
	FOR_EACH(sample, samples)
		if (sample->was_filtered)
			return true;
	return view_traits(view).selects_calls || view_settings(view)->filter->drops_library_calls;
}

static struct sample_call *find_ungrouped(struct join *join, const struct view *view,
                                          struct error *error)
{
	size_t count = MAX(join->samples->count, trace_functions(join->trace)->count);
	AUTO_FREE uint32_t *zeros = calloc(count, sizeof(*zeros));

	join->groups = (struct sample_groups){ zeros, zeros, 1 };
	if (zeros)
		return find_calls(join, view, error);
	fail_memory(error);
	return NULL;
}

int read_shown_samples(const struct view *view, sample_list *samples, struct sample_paths *paths,
                       struct error *error)
{
	struct join join = { view_trace(view), samples, .paths = paths ? &paths->table : NULL,
		             .lock = PTHREAD_MUTEX_INITIALIZER };
	AUTO_FREE struct sample_call *calls = NULL;
	size_t kept = 0;

	if (!read_samples(view_trace(view), samples) ||
	    (paths && !(paths->by_sample = calloc(samples->count + 1, sizeof(*paths->by_sample)))))
		return fail_memory(error);
	if (samples->count && (paths || needs_calls(view, samples)) &&
	    !(calls = find_ungrouped(&join, view, error)))
		return -1;
	for (size_t i = 0; i < samples->count; i++) {
		struct sample_call call = calls ? calls[i] : (struct sample_call){ 0 };

		if (samples->items[i].place == SAMPLE_IN_HOOKS || call.is_in_hidden_call ||
		    (!call.function && !counts_outside_calls(view, &samples->items[i])))
			continue;
		if (paths)
			paths->by_sample[kept] = call.path;
		samples->items[kept++] = samples->items[i];
	}
	samples->count = kept;
	return 0;
}
