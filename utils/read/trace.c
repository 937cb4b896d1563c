#include "read/trace.h"

#include <stdarg.h>

#include "read/trace_source.h"

struct trace_task *trace_task_with_id(struct trace *trace, uint32_t id)
{
	uint64_t position = map_get(&trace->task_positions, id);

	if (position)
		return &trace->tasks.items[position - 1];
	if (!ARRAY_PUSH(&trace->tasks, (struct trace_task){ .record = { .id = id, .name = "" } }) ||
	    !map_set(&trace->task_positions, id, trace->tasks.count))
		return NULL;
	return &ARRAY_LAST(&trace->tasks);
}

bool trace_warn(struct trace *trace, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	const char *text = pool_vprintf(&trace->pool, format, arguments);
	va_end(arguments);
	return text && ARRAY_PUSH(&trace->warnings, text);
}

static int by_sequence(const void *left, const void *right)
{
	return COMPARE(((const struct chunk *)left)->header.sequence,
	               ((const struct chunk *)right)->header.sequence);
}

static int by_start(const void *left_task, const void *right_task)
{
	const struct task_record *left = left_task, *right = right_task;

	return left->start != right->start ? COMPARE(left->start, right->start)
	                                   : COMPARE(left->id, right->id);
}

static int by_image_id(const void *left, const void *right)
{
	return COMPARE(((const struct trace_image *)left)->id,
	               ((const struct trace_image *)right)->id);
}

static int by_image_and_module(const void *left_load, const void *right_load)
{
	const struct trace_load *left = left_load, *right = right_load;

	return left->image != right->image ? COMPARE(left->image, right->image)
	                                   : COMPARE(left->module, right->module);
}

/*
 * Sorts the chunks and drops duplicates, so that a file that was copied within the trace does not
 * make its calls count twice.
 */
static void order_chunks(struct trace_task *task)
{
	struct chunk *chunks = task->chunks.items;
	size_t kept = 0;

	ARRAY_SORT(&task->chunks, by_sequence);
	ARRAY_SORT(&task->digests, by_sequence);
	ARRAY_SORT(&task->stack_blocks, by_sequence);
	ARRAY_SORT(&task->wait_blocks, by_sequence);
	ARRAY_SORT(&task->heap_blocks, by_sequence);
	FOR_EACH(chunk, &task->chunks) {
		if (kept && by_sequence(chunk, &chunks[kept - 1]) == 0)
			continue;
		task->call_count += chunk->header.call_count;
		task->size += (chunk->header.kind ? sizeof(chunk->header) : 0) + chunk->header.size;
		chunks[kept++] = *chunk;
	}
	task->chunks.count = kept;
}

static struct call_counts count_calls(const struct trace *trace)
{
	uint64_t calls = 0, untimed_ends = 0;

	FOR_EACH(task, &trace->tasks) {
		calls += task->call_count;
		FOR_EACH(chunk, &task->chunks)
			untimed_ends += chunk->header.untimed_count;
	}
	return (struct call_counts){ calls, MIN((untimed_ends + 1) / 2, calls) };
}

static int by_beginning(const void *left, const void *right)
{
	return COMPARE(((const struct dropped_stretch *)left)->from,
	               ((const struct dropped_stretch *)right)->from);
}

static void merge_dropped_stretches(struct trace *trace)
{
	struct dropped_stretch *merged = trace->dropped.items;
	size_t count = 0;

	ARRAY_SORT(&trace->dropped, by_beginning);
	FOR_EACH(stretch, &trace->dropped) {
		if (count && stretch->from <= merged[count - 1].to)
			merged[count - 1].to = MAX(merged[count - 1].to, stretch->to);
		else
			merged[count++] = *stretch;
	}
	trace->dropped.count = count;
}

void trace_put_in_order(struct trace *trace)
{
	ARRAY_SORT(&trace->tasks, by_start);
	ARRAY_SORT(&trace->images, by_image_id);
	ARRAY_SORT(&trace->loads, by_image_and_module);
	merge_dropped_stretches(trace);
	map_free(&trace->task_positions);
	FOR_EACH(task, &trace->tasks)
		order_chunks(task);
	trace->counts = count_calls(trace);
	trace->first_time = MIN(trace->first_time, trace->last_time);
}

struct trace *trace_create(const struct trace_source *source)
{
	struct trace *trace = calloc(1, sizeof(*trace));

	if (!trace || !ARRAY_EXTEND(&trace->functions, 1)) {
		free(trace);
		return NULL;
	}
	trace->source = source;
	return trace;
}

void trace_verify(struct trace *trace)
{
	if (trace->source->verify)
		trace->source->verify(trace);
}

void trace_close(struct trace *trace)
{
	if (!trace)
		return;
	if (trace->source->unload)
		trace->source->unload(trace);
	FOR_EACH(file, &trace->files)
		close_descriptor_at(&file->descriptor);
	FOR_EACH(task, &trace->tasks) {
		free(task->chunks.items);
		free(task->former_names.items);
		free(task->digests.items);
		free(task->wait_blocks.items);
		free(task->stack_blocks.items);
		free(task->heap_blocks.items);
		free(task->off_cpu_blocks.items);
		free(task->off_cpu_periods.items);
		free(task->off_cpu_sums.items);
	}
	map_free(&trace->late_frames);
	free(trace->modules.items);
	if (!trace->borrows_functions)
		free(trace->functions.items);
	free(trace->types.items);
	free(trace->images.items);
	free(trace->loads.items);
	free(trace->tasks.items);
	free(trace->unhooked.items);
	free(trace->unhooked_later.items);
	free(trace->external_events.items);
	free(trace->dropped.items);
	free(trace->sample_blocks.items);
	free(trace->count_blocks.items);
	free(trace->flow_bodies.items);
	free(trace->warnings.items);
	free(trace->files.items);
	string_map_free(&trace->info);
	map_free(&trace->task_positions);
	pool_free(&trace->pool);
	pool_free(&trace->function_names);
	free(trace);
}

const char *trace_path(const struct trace *trace)
{
	return trace->path;
}

struct trace_storage trace_storage(const struct trace *trace)
{
	return (struct trace_storage){
		.format = &trace->source->traits,
		.files = &trace->files,
		.symbol_directory = trace->symbol_directory,
		.version = trace->version,
		.is_complete = trace->is_complete,
		.is_being_recorded = trace->is_being_recorded,
		.has_late_symbols = trace->has_late_symbols,
	};
}

const struct weight *trace_weight(const struct trace *trace)
{
	return trace->weight;
}

struct call_counts trace_counts(const struct trace *trace)
{
	return trace->counts;
}

struct trace_times trace_times(const struct trace *trace)
{
	return (struct trace_times){ trace->first_time, trace->last_time };
}

const struct run_info *trace_run(const struct trace *trace)
{
	return &trace->run;
}

const trace_module_list *trace_modules(const struct trace *trace)
{
	return &trace->modules;
}

const trace_function_list *trace_functions(const struct trace *trace)
{
	return &trace->functions;
}

const trace_image_list *trace_images(const struct trace *trace)
{
	return &trace->images;
}

const trace_task_list *trace_tasks(const struct trace *trace)
{
	return &trace->tasks;
}

const unhooked_list *trace_unhooked(const struct trace *trace, bool in_mid_run)
{
	return in_mid_run ? &trace->unhooked_later : &trace->unhooked;
}

void trace_forget_warnings(struct trace *trace)
{
	trace->warnings.count = 0;
}

const char *trace_info(const struct trace *trace, const char *key)
{
	return fact_text(&trace->info, key);
}

const struct trace_image *trace_image_of(const struct trace *trace, const struct trace_task *task)
{
	struct trace_image key = { .id = task->record.image };

	return trace->images.count ? bsearch(&key, trace->images.items, trace->images.count,
	                                     sizeof(key), by_image_id)
	                           : NULL;
}

const char *trace_module_name(const struct trace *trace, uint32_t function)
{
	const struct trace_function *record = &trace->functions.items[function];
	const char *path = record->name && record->module < trace->modules.count
	                           ? trace->modules.items[record->module].path
	                           : NULL;

	return path ? file_name(path) : "[unknown]";
}

uint64_t trace_function_address(const struct trace *trace, const struct trace_task *task,
                                uint32_t function, uint64_t time)
{
	const struct trace_function *record = &trace->functions.items[function];
	const struct trace_load key = { .image = task->record.image, .module = record->module };
	size_t at = PARTITION_POINT(load, &trace->loads, by_image_and_module(load, &key) < 0);
	const struct trace_load *loads = trace->loads.items, *best = NULL;

	/* Choose the last load up to that time. If there is none, any load will do. */
	for (; at < trace->loads.count && by_image_and_module(&loads[at], &key) == 0; at++)
		if (!best ||
		    (loads[at].time <= time && (best->time > time || loads[at].time > best->time)))
			best = &loads[at];
	return (best ? best->address : 0) + record->offset;
}

const struct dropped_stretch *trace_dropped_within(const struct trace *trace, uint64_t from,
                                                   uint64_t to)
{
	size_t at = PARTITION_POINT(stretch, &trace->dropped, stretch->to < from);

	return at < trace->dropped.count && trace->dropped.items[at].from <= to
	               ? &trace->dropped.items[at]
	               : NULL;
}

kind_set trace_kinds(const struct trace *trace)
{
	kind_set kinds = 0;

	FOR_EACH(function, &trace->functions)
		kinds |= kind_bit(function->kind);
	return kinds;
}

uint64_t trace_calls_size(const struct trace *trace)
{
	uint64_t size = 0;

	FOR_EACH(task, &trace->tasks)
		size += task->size;
	return size;
}
