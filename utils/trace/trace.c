#include "trace/trace.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <zstd.h>

#include "base/units.h"
#include "trace/block.h"
#include "trace/directory.h"
#include "trace/meta.h"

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

static bool add_warning(struct trace *trace, const char *text)
{
	return text && ARRAY_PUSH(&trace->warnings, text);
}

static bool note_damage(struct trace *trace, const char *name, uint64_t start, uint64_t end)
{
	const char *effect =
		equals(name, META_FILE) ? "; some names, values or facts of the run are lost" : "";

	return add_warning(trace, pool_printf(&trace->pool,
	                                      "%s/%s is damaged or cut short in bytes %" PRIu64
	                                      " to %" PRIu64 "%s",
	                                      trace->path, name, start, end, effect));
}

static bool load_meta_block(struct trace *trace, int descriptor, uint64_t offset,
                            const struct block_header *header)
{
	AUTO_BUFFER struct buffer stored = { 0 };
	size_t size = header->unpacked_size ? header->unpacked_size : header->size;

	if (!block_read_body(descriptor, offset, header, &stored) ||
	    (header->unpacked_size && !frame_may_hold(stored.data, stored.size, size)))
		return false;

	void *body = header->unpacked_size ? pool_alloc(&trace->pool, size)
	                                   : pool_copy(&trace->pool, stored.data, size);
	if (!body || (header->unpacked_size &&
	              ZSTD_decompress(body, size, stored.data, stored.size) != size))
		return false;
	return read_meta_block(trace, header->kind, bytes_of(body, size));
}

/* A chunk names its thread and the size of the function table, in case the meta file is damaged. */
static bool index_chunk(struct trace *trace, uint64_t offset, const struct block_header *header)
{
	struct trace_task *task = trace_task_with_id(trace, header->task);
	struct chunk chunk = { .header = *header,
		               .offset = offset,
		               .file = (uint32_t)trace->files.count - 1 };

	if (!task || !ARRAY_EXTEND(&trace->functions, (size_t)header->function_limit) ||
	    !ARRAY_PUSH(&task->chunks, chunk))
		return false;
	task->record.pid = header->pid;
	task->record.tid = header->tid;
	task->record.start = task->record.start ? task->record.start : header->first_time;
	trace->first_time = MIN(trace->first_time, header->first_time);
	trace->last_time = MAX(trace->last_time, header->last_time);
	return true;
}

/* Whether bytes may be missing from its body, so that the next block starts before it seems to end.
 */
static bool may_be_short(int descriptor, uint64_t offset, const struct block_header *header)
{
	off_t end = (off_t)(offset + sizeof(*header) + header->size);
	char magic[sizeof(header->magic)] = "";
	AUTO_BUFFER struct buffer body = { 0 };

	return (pread(descriptor, magic, sizeof(magic), end) < 0 ||
	        memcmp(magic, BLOCK_MAGIC, sizeof(magic)) != 0) &&
	       !block_read_body(descriptor, offset, header, &body);
}

static int scan_file(struct trace *trace, int directory, const char *name, struct error *error)
{
	struct trace_file file = { pool_string(&trace->pool, name), -1 };
	struct block_header header;
	struct stat status;
	uint64_t sound_until = 0, searched_until = 0;

	if (!file.name || !ARRAY_PUSH(&trace->files, file))
		return fail_memory(error);

	int descriptor = ARRAY_LAST(&trace->files).descriptor =
		openat(directory, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (descriptor < 0 || fstat(descriptor, &status) < 0)
		return fail_errno(error, "cannot read %s/%s", trace->path, name);

	uint64_t size = (uint64_t)status.st_size;
	for (uint64_t offset = 0, next; block_find(descriptor, size, &offset, &header);
	     offset = next) {
		uint64_t end = offset + sizeof(header) + header.size;

		/* No byte is searched twice, or blocks within blocks would take quadratic time. */
		next = offset >= searched_until && may_be_short(descriptor, offset, &header)
		               ? offset + sizeof(header)
		               : end;
		searched_until = MAX(searched_until, end);
		if (header.kind == BLOCK_CHUNK && !index_chunk(trace, offset, &header))
			return fail_memory(error);
		if (header.kind != BLOCK_CHUNK &&
		    !load_meta_block(trace, descriptor, offset, &header))
			continue;
		if (offset > sound_until && !note_damage(trace, name, sound_until, offset))
			return fail_memory(error);
		sound_until = end;
	}
	return sound_until < size && !note_damage(trace, name, sound_until, size)
	               ? fail_memory(error)
	               : 0;
}

static int holds_blocks(const struct dirent *entry)
{
	return equals(entry->d_name, META_FILE) || is_calls_file(entry->d_name);
}

/* The calls come first: whatever they refer to was written to the meta file before them. */
static int scan_directory(struct trace *trace, int directory, struct error *error)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandirat(directory, ".", &entries, holds_blocks, alphasort), result = 0;

	if (count < 0)
		return fail_errno(error, "cannot list %s", trace->path);
	for (int i = 0; i < count; i++) {
		if (result == 0)
			result = scan_file(trace, directory, entries[i]->d_name, error);
		free(entries[i]);
	}
	return result;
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

/* A file that was copied within the trace must not make its calls count twice. */
static void order_chunks(struct trace_task *task)
{
	struct chunk *chunks = task->chunks.items;
	size_t kept = 0;

	ARRAY_SORT(&task->chunks, by_sequence);
	FOR_EACH(chunk, &task->chunks) {
		if (kept && by_sequence(chunk, &chunks[kept - 1]) == 0)
			continue;
		task->call_count += chunk->header.call_count;
		task->size += sizeof(chunk->header) + chunk->header.size;
		chunks[kept++] = *chunk;
	}
	task->chunks.count = kept;
}

static void put_in_order(struct trace *trace)
{
	ARRAY_SORT(&trace->tasks, by_start);
	ARRAY_SORT(&trace->images, by_image_id);
	ARRAY_SORT(&trace->loads, by_image_and_module);
	map_free(&trace->task_positions);
	FOR_EACH(task, &trace->tasks)
		order_chunks(task);
	trace->first_time = MIN(trace->first_time, trace->last_time);
}

static int load(struct trace *trace, const char *path, struct error *error)
{
	bool is_mark_damaged;
	AUTO_CLOSE int directory = directory_open(path, &is_mark_damaged, error);

	if (directory < 0)
		return -1;
	trace->first_time = UINT64_MAX;
	trace->path = pool_string(&trace->pool, path);
	if (!trace->path || !ARRAY_EXTEND(&trace->functions, 1))
		return fail_memory(error);
	if (is_mark_damaged &&
	    !add_warning(trace, pool_printf(&trace->pool,
	                                    "%s/" FORMAT_FILE
	                                    " is damaged; reading the trace as version %d",
	                                    path, FORMAT_VERSION)))
		return fail_memory(error);
	if (scan_directory(trace, directory, error) < 0)
		return -1;
	if (faccessat(directory, META_FILE, F_OK, 0) < 0 &&
	    !add_warning(trace,
	                 pool_printf(&trace->pool,
	                             "%s/" META_FILE
	                             " is missing; the names, values and facts of the run are lost",
	                             path)))
		return fail_memory(error);
	put_in_order(trace);
	return 0;
}

struct trace *trace_open(const char *path, struct error *error)
{
	struct trace *trace = calloc(1, sizeof(*trace));

	if (trace ? load(trace, path, error) == 0 : fail_memory(error) == 0)
		return trace;
	trace_close(trace);
	return NULL;
}

void trace_close(struct trace *trace)
{
	if (!trace)
		return;
	FOR_EACH(file, &trace->files)
		close_descriptor_at(&file->descriptor);
	FOR_EACH(task, &trace->tasks)
		free(task->chunks.items);
	free(trace->modules.items);
	free(trace->functions.items);
	free(trace->types.items);
	free(trace->images.items);
	free(trace->loads.items);
	free(trace->tasks.items);
	free(trace->unhooked.items);
	free(trace->warnings.items);
	free(trace->files.items);
	string_map_free(&trace->info);
	map_free(&trace->task_positions);
	pool_free(&trace->pool);
	free(trace);
}

const char *trace_info(const struct trace *trace, const char *key)
{
	const char *value = (const char *)(uintptr_t)string_map_get(&trace->info, key);

	return value ? value : "";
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
	const struct trace_load *loads = trace->loads.items, *best = NULL;
	const struct trace_load *load =
		loads ? bsearch(&key, loads, trace->loads.count, sizeof(key), by_image_and_module)
		      : NULL;

	if (!load)
		return record->offset;
	while (load > loads && by_image_and_module(load - 1, &key) == 0)
		load--;
	for (best = load; load < loads + trace->loads.count && by_image_and_module(load, &key) == 0;
	     load++)
		if (load->time <= time && (best->time > time || load->time > best->time))
			best = load;
	return best->address + record->offset;
}

void trace_verify(struct trace *trace)
{
	AUTO_BUFFER struct buffer body = { 0 };

	FOR_EACH(task, &trace->tasks)
		FOR_EACH(chunk, &task->chunks)
			if (!block_read_body(trace->files.items[chunk->file].descriptor,
			                     chunk->offset, &chunk->header, &body))
				chunk->is_damaged = true;
}

static void tell_of_gap(const struct trace *trace, const struct trace_task *task,
                        const struct chunk *damaged, uint64_t from, uint64_t to,
                        void (*tell)(const char *sentence))
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (damaged)
		buffer_printf(&text, "%s/%s is damaged at byte %" PRIu64 ": ", trace->path,
		              trace->files.items[damaged->file].name, damaged->offset);
	else
		buffer_printf(&text,
		              "a part of %s/" CALLS_FILE_PREFIX "* is missing: ", trace->path);
	buffer_printf(&text, "thread %d lost its calls from ", task->record.tid);
	put_timestamp(&text, from);
	buffer_put_text(&text, " to ");
	put_timestamp(&text, to);
	tell(buffer_text(&text));
}

void trace_report_losses(const struct trace *trace, void (*tell)(const char *sentence))
{
	FOR_EACH(warning, &trace->warnings)
		tell(*warning);
	FOR_EACH(task, &trace->tasks) {
		uint64_t time = task->record.start;
		uint32_t expected = 0;

		FOR_EACH(chunk, &task->chunks) {
			if (chunk->header.sequence != expected)
				tell_of_gap(trace, task, NULL, time, chunk->header.first_time,
				            tell);
			if (chunk->is_damaged)
				tell_of_gap(trace, task, chunk, chunk->header.first_time,
				            chunk->header.last_time, tell);
			expected = chunk->header.sequence + 1;
			time = chunk->header.last_time;
		}
		if (expected < task->record.chunk_count)
			tell_of_gap(trace, task, NULL, time, task->record.end, tell);
	}
	if (!trace->is_complete) {
		AUTO_BUFFER struct buffer text = { 0 };

		buffer_printf(&text,
		              "%s is incomplete: its recorder is still running, was killed, or ran "
		              "out of disk. Calls after ",
		              trace->path);
		put_timestamp(&text, trace->last_time);
		buffer_put_text(&text, " are missing, and other threads' may end sooner");
		tell(buffer_text(&text));
	}
}
