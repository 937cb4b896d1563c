#include "read/weighed_trace.h"

#include "read/trace_source.h"

enum {
	PATHS_PER_CHUNK = 4096,
	EVENTS_PER_BATCH = 1024,
};

/* A chunk's `offset` is the position of its first path, and its `op_count` their number. */
struct path_decoder {
	struct decoder decoder;
	const struct trace *trace;
	const struct weighed_path *next, *end;
	uint64_t time;
};

static struct decoder *open_range(struct trace *trace, struct chunk_range range)
{
	const struct weighed_paths *paths = trace->source_data;
	const struct chunk *chunks = trace->tasks.items[range.task].chunks.items;
	struct path_decoder *decoder = calloc(1, sizeof(*decoder));

	if (decoder && range.first_chunk < range.end_chunk) {
		const struct chunk *first = &chunks[range.first_chunk],
				   *last = &chunks[range.end_chunk - 1];

		*decoder = (struct path_decoder){
			.trace = trace,
			.next = paths->list.items + first->offset,
			.end = paths->list.items + last->offset + last->header.op_count,
			.time = first->header.first_time,
		};
	}
	return (struct decoder *)decoder;
}

static void close_decoder(struct decoder *decoder)
{
	free(decoder);
}

/* An empty path is one of unknown code. */
static bool put_calls(const struct trace *trace, const struct weighed_path *path, uint64_t time,
                      event_list *events)
{
	const struct weighed_paths *paths = trace->source_data;
	uint32_t depth = 0, function = 0;

	for (uint32_t step = path->path; step; depth++)
		step = paths->step(paths->context, step, &function);
	depth = MAX(depth, 1);
	if (!ARRAY_RESERVE(events, events->count + 2 * (size_t)depth))
		return false;

	struct event *middle = events->items + events->count + depth;
	for (uint32_t step = path->path, inner = 0; inner < depth; inner++) {
		struct event *entry = middle - 1 - inner, *exit = middle + inner;

		step = step ? paths->step(paths->context, step, &function) : 0;
		*entry = *exit = (struct event){
			time,
			time,
			.task = path->task,
			.function = function ? function : (uint32_t)trace->functions.count - 1,
			.depth = depth - 1 - inner,
		};
		exit->kind = EVENT_EXIT;
		exit->time += exit->total = path->weight;
		exit->self = inner ? 0 : path->weight;
	}
	events->count += 2 * (size_t)depth;
	return true;
}

static bool read_calls(struct decoder *base, event_list *events)
{
	struct path_decoder *decoder = (struct path_decoder *)base;

	for (events->count = 0; decoder->next < decoder->end && events->count < EVENTS_PER_BATCH;
	     decoder->time += decoder->next++->weight)
		if (!put_calls(decoder->trace, decoder->next, decoder->time, events))
			return false;
	return true;
}

static const struct call_stack *open_calls(struct decoder *decoder, uint64_t *time)
{
	*time = ((struct path_decoder *)decoder)->time;
	return NULL;
}

static size_t no_values(const struct trace *trace, const struct event *event,
                        struct value values[MAX_ARGUMENTS])
{
	(void)trace, (void)event, (void)values;
	return 0;
}

static void unload(struct trace *trace)
{
	struct weighed_paths *paths = trace->source_data;

	if (paths)
		free(paths->list.items);
}

static const struct trace_source weighed_source = {
	.traits = { .info_file = META_FILE },
	.unload = unload,
	.open_range = open_range,
	.close_range = close_decoder,
	.read = read_calls,
	.stack = open_calls,
	.decode_values = no_values,
};

/* The others say what the recording has measured of time. */
static bool copy_facts(struct trace *trace, const struct trace *origin)
{
	static const char *const keys[] = { "exe image", "cmdline", "hostname" };

	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (!string_map_set(&trace->info, keys[i], (uintptr_t)trace_info(origin, keys[i])))
			return false;
	trace->run = parse_run_info(&trace->info);
	return true;
}

static bool copy_tables(struct trace *trace, const struct trace *origin)
{
	bool is_fine = true;

	trace->functions.count = 0;
	FOR_EACH(function, &origin->functions) {
		struct trace_function copy = *function;

		copy.unhooked_at = copy.uncounted_at = copy.was_counted = 0;
		is_fine &= ARRAY_PUSH(&trace->functions, copy);
	}
	is_fine &= ARRAY_PUSH(&trace->functions, (struct trace_function){ UNKNOWN_CODE, "", "",
	                                                                  .module = UINT32_MAX });
	FOR_EACH(module, &origin->modules)
		is_fine &= ARRAY_PUSH(&trace->modules, *module);
	FOR_EACH(image, &origin->images)
		is_fine &= ARRAY_PUSH(&trace->images, *image);
	FOR_EACH(load, &origin->loads)
		is_fine &= ARRAY_PUSH(&trace->loads, *load);
	FOR_EACH(task, &origin->tasks)
		is_fine &= ARRAY_PUSH(&trace->tasks, (struct trace_task){ .record = task->record,
		                                                          .has_ended = true });
	return is_fine;
}

/* The tasks run one after the other. */
static bool make_chunks(struct trace *trace, const struct weighed_paths *paths)
{
	uint64_t time = trace->first_time = 1;

	FOR_EACH(path, &paths->list) {
		struct trace_task *task = &trace->tasks.items[path->task];

		if ((!task->chunks.count ||
		     ARRAY_LAST(&task->chunks).header.op_count == PATHS_PER_CHUNK) &&
		    !ARRAY_PUSH(
			    &task->chunks,
			    (struct chunk){ .header = { .sequence = (uint32_t)task->chunks.count,
		                                        .first_time = time },
		                            .offset = (uint64_t)(path - paths->list.items) }))
			return false;

		struct block_header *header = &ARRAY_LAST(&task->chunks).header;
		header->size = header->call_count = ++header->op_count;
		header->last_time = time += path->weight;
		task->size = ++task->call_count;
	}
	trace->last_time = time;
	trace->counts.all = paths->list.count;
	return true;
}

struct trace *weighed_trace_create(const struct trace *origin, const struct weight *weight,
                                   struct weighed_paths *paths)
{
	struct trace *trace = trace_create(&weighed_source);

	if (!trace || !(trace->source_data = pool_copy(&trace->pool, paths, sizeof(*paths))))
		free(paths->list.items);
	if (!trace)
		return NULL;
	trace->path = origin->path;
	trace->version = origin->version;
	trace->weight = weight;
	trace->is_complete = true;
	if (trace->source_data && copy_facts(trace, origin) && copy_tables(trace, origin) &&
	    make_chunks(trace, paths))
		return trace;
	trace_close(trace);
	return NULL;
}
