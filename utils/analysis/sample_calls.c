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
	uint64_t *entries;    /* by group, if they are counted */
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
	uint64_t *entries[2];     /* of each pass by group, or NULL */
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
	if (join->entries[0] && !worker->entries &&
	    !(worker->entries = calloc(join->groups.count, sizeof(*worker->entries))))
		return false;
	for (const struct event *event = batch->begin; event < batch->end; event++) {
		if (event->kind == EVENT_GAP ||
		    !has_trait(&functions[event->function], TRAIT_HOOKED | TRAIT_SAMPLED))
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
			if (worker->entries && !(event->flags & EVENT_REOPENED))
				worker->entries[open_calls - worker->open_calls]++;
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
		for (size_t i = 0; worker->entries && i < join->groups.count; i++)
			join->entries[join->is_unfiltered_pass][i] += worker->entries[i];
		free(worker->entries);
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

static bool is_in_threads_and_range(const struct view *view, const struct trace_sample *sample)
{
	const struct view_settings *settings = view_settings(view);

	return view_shows_tid(view, sample->tid) && sample->time >= settings->from &&
	       (!settings->to || sample->time <= settings->to);
}

bool counts_outside_calls(const struct view *view, const struct trace_sample *sample)
{
	return !view_traits(view).selects_calls && !sample->was_filtered &&
	       is_in_threads_and_range(view, sample);
}

static bool needs_calls(const struct view *view, const sample_list *samples)
{
	FOR_EACH(sample, samples)
		if (sample->was_filtered)
			return true;
	return view_traits(view).selects_calls || view_settings(view)->filter->drops_library_calls;
}

/* Each function is a group of its own, and a sample has that of the code that it was taken in. */
static int join_by_function(struct join *join, const struct view *view, const struct line_map *map,
                            struct error *error)
{
	size_t count = trace_functions(join->trace)->count;
	uint32_t *by_function = calloc(count, sizeof(*by_function));
	uint32_t *by_sample = calloc(join->samples->count, sizeof(*by_sample));

	join->groups = (struct sample_groups){ by_function, by_sample, count };
	if (view_traits(view).is_filtered &&
	    (!(join->entries[0] = calloc(count, sizeof(uint64_t))) ||
	     !(join->entries[1] = calloc(count, sizeof(uint64_t)))))
		return fail_memory(error);
	if (!by_function || !by_sample)
		return fail_memory(error);
	for (uint32_t id = 0; id < count; id++)
		by_function[id] = id;
	for (size_t i = 0; i < join->samples->count; i++)
		by_sample[i] =
			traced_function_at(map, join->samples->items[i].place - SAMPLE_IN_MODULE,
		                           join->samples->items[i].offset);
	join->calls = find_calls(join, view, error);
	return join->calls ? 0 : -1;
}

/*
 * Among untimed calls, a sample's time may point to a neighbour of the call that it was taken in.
 * Its address settles the matter if the view shows all calls of that function, or none.
 */
static bool is_shown(const struct join *join, const struct view *view, size_t index)
{
	const struct trace_sample *sample = &join->samples->items[index];
	struct sample_call call = join->calls ? join->calls[index] : (struct sample_call){ 0 };
	uint32_t owner = join->calls ? join->groups.by_sample[index] : 0;

	if (owner && join->entries[0] && join->entries[1][owner] && !sample->was_filtered) {
		if (!join->entries[0][owner] && !call.is_in_own_group)
			return false;
		if (join->entries[0][owner] == join->entries[1][owner] && call.is_in_hidden_call)
			return is_in_threads_and_range(view, sample);
	}
	return !call.is_in_hidden_call && (call.function || counts_outside_calls(view, sample));
}

int read_shown_samples(const struct view *view, const struct line_map *map, sample_list *samples,
                       struct sample_paths *paths, struct error *error)
{
	struct join join = { view_trace(view), samples, .paths = paths ? &paths->table : NULL,
		             .lock = PTHREAD_MUTEX_INITIALIZER };
	size_t kept = 0;
	int status = 0;

	if (!read_samples(view_trace(view), samples) ||
	    (paths && !(paths->by_sample = calloc(samples->count + 1, sizeof(*paths->by_sample)))))
		return fail_memory(error);
	if (samples->count && (paths || needs_calls(view, samples)))
		status = join_by_function(&join, view, map, error);
	for (size_t i = 0; status == 0 && i < samples->count; i++) {
		if (!is_shown(&join, view, i))
			continue;
		if (paths && join.calls)
			paths->by_sample[kept] = join.calls[i].path;
		samples->items[kept++] = samples->items[i];
	}
	samples->count = kept;
	free(join.calls);
	free(join.entries[0]);
	free(join.entries[1]);
	free((void *)join.groups.by_function);
	free((void *)join.groups.by_sample);
	return status;
}
