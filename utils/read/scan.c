#include "read/scan.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "format/block.h"
#include "format/directory.h"
#include "format/index.h"
#include "read/meta.h"
#include "read/trace_private.h"

static bool note_damage(struct trace *trace, const char *name, uint64_t start, uint64_t end)
{
	const char *effect =
		equals(name, META_FILE) ? "; some names, values or facts of the run are lost" : "";

	return trace_warn(trace,
	                  "%s/%s is damaged or cut short in bytes %" PRIu64 " to %" PRIu64 "%s",
	                  trace->path, name, start, end, effect);
}

static bool load_meta_block(struct trace *trace, int descriptor, uint64_t offset,
                            const struct block_header *header)
{
	struct pool *pool = header->kind == BLOCK_FUNCTIONS ? &trace->function_names : &trace->pool;
	AUTO_BUFFER struct buffer body = { 0 };
	const void *kept = block_unpack_body(descriptor, offset, header, &body)
	                           ? pool_copy(pool, body.data, body.size)
	                           : NULL;

	return kept && read_meta_block(trace, header->kind, bytes_of(kept, body.size));
}

static bool is_read_later(const struct block_header *header)
{
	return header->kind == BLOCK_CHUNK || header->kind == BLOCK_OFF_CPU ||
	       header->kind == BLOCK_SAMPLES || header->kind == BLOCK_COUNTS ||
	       header->kind == BLOCK_STACKS || header->kind == BLOCK_DIGEST ||
	       header->kind == BLOCK_WAITS || header->kind == BLOCK_HEAP;
}

/* A chunk names its thread and the size of the function table, in case the meta file is damaged. */
static bool note_block(struct trace *trace, uint64_t offset, const struct block_header *header)
{
	struct chunk chunk = { .header = *header,
		               .offset = offset,
		               .file = (uint32_t)trace->files.count - 1 };

	if (header->kind == BLOCK_SAMPLES)
		return ARRAY_PUSH(&trace->sample_blocks, chunk);
	if (header->kind == BLOCK_CHUNK || header->kind == BLOCK_COUNTS ||
	    header->kind == BLOCK_HEAP) {
		trace->first_time = MIN(trace->first_time, header->first_time);
		trace->last_time = MAX(trace->last_time, header->last_time);
	}
	if (header->kind == BLOCK_COUNTS)
		return ARRAY_PUSH(&trace->count_blocks, chunk);

	struct trace_task *task = trace_task_with_id(trace, header->task);
	if (!task)
		return false;
	task->record.pid = header->pid;
	task->record.tid = header->tid;
	if (header->kind == BLOCK_OFF_CPU)
		return ARRAY_PUSH(&task->off_cpu_blocks, chunk);
	if (header->kind == BLOCK_WAITS)
		return ARRAY_PUSH(&task->wait_blocks, chunk);
	if (header->kind == BLOCK_STACKS)
		return ARRAY_PUSH(&task->stack_blocks, chunk);
	if (header->kind == BLOCK_HEAP)
		return ARRAY_PUSH(&task->heap_blocks, chunk);
	if (header->kind == BLOCK_DIGEST)
		return ARRAY_PUSH(&task->digests, chunk);
	task->record.start = task->record.start ? task->record.start : header->first_time;
	return ARRAY_EXTEND(&trace->functions, (size_t)header->function_limit) &&
	       ARRAY_PUSH(&task->chunks, chunk);
}

/*
 * Whether bytes may be missing from the block's body. The next block then starts earlier than this
 * header says.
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

/* Searches a file for blocks, without its index. False when memory runs out. */
static bool search_file(struct trace *trace, struct trace_file file, uint64_t size)
{
	struct block_header header;
	uint64_t sound_until = 0, searched_until = 0;

	for (uint64_t offset = 0, next; block_find(file.descriptor, size, &offset, &header);
	     offset = next) {
		uint64_t end = offset + sizeof(header) + header.size;

		/* No byte is searched twice, or blocks within blocks would take quadratic time. */
		next = offset >= searched_until && may_be_short(file.descriptor, offset, &header)
		               ? offset + sizeof(header)
		               : end;
		searched_until = MAX(searched_until, end);
		if (is_read_later(&header) && !note_block(trace, offset, &header))
			return false;
		if (!is_read_later(&header) &&
		    !load_meta_block(trace, file.descriptor, offset, &header))
			continue;
		if (offset > sound_until && !note_damage(trace, file.name, sound_until, offset))
			return false;
		sound_until = end;
	}
	/* A recorder may be in the middle of the last block. */
	return sound_until >= size || trace->is_being_recorded ||
	       note_damage(trace, file.name, sound_until, size);
}

static bool find_blocks(struct trace *trace, struct trace_file file, uint64_t size)
{
	header_list headers = { 0 };
	bool is_indexed =
		!equals(file.name, META_FILE) && index_read(file.descriptor, size, &headers);
	bool is_fine = is_indexed || search_file(trace, file, size);
	uint64_t offset = 0;

	for (size_t i = headers.count; is_indexed && is_fine && i-- > 0;) {
		const struct block_header *header = &headers.items[i];

		is_fine = !is_read_later(header) || note_block(trace, offset, header);
		offset += sizeof(*header) + header->size;
	}
	free(headers.items);
	return is_fine;
}

static int scan_file(struct trace *trace, int directory, const char *name, struct error *error)
{
	struct trace_file file = { pool_string(&trace->pool, name), -1 };
	struct stat status;

	if (!file.name || !ARRAY_PUSH(&trace->files, file))
		return fail_memory(error);
	file.descriptor = ARRAY_LAST(&trace->files).descriptor =
		openat(directory, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (file.descriptor < 0 && errno == ENOENT && trace->is_being_recorded)
		return 0; /* --max-size has just deleted it */
	if (file.descriptor < 0 || fstat(file.descriptor, &status) < 0)
		return fail_errno(error, "cannot read %s/%s", trace->path, name);
	return find_blocks(trace, file, (uint64_t)status.st_size) ? 0 : fail_memory(error);
}

/*
 * The calls files are scanned before the meta file, because whatever they refer to was written to
 * the meta file before them.
 */
static int scan_directory(struct trace *trace, int directory, struct error *error)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandirat(directory, ".", &entries, NULL, alphasort), result = 0;

	if (count < 0)
		return fail_errno(error, "cannot list %s", trace->path);
	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;

		if (result == 0 && (equals(name, META_FILE) || is_calls_file(directory, name)))
			result = scan_file(trace, directory, name, error);
		free(entries[i]);
	}
	return result;
}

int scan_trace(struct trace *trace, struct error *error)
{
	unsigned long version;
	AUTO_CLOSE int directory = directory_open(trace->path, &version, error);

	if (directory < 0)
		return -1;
	trace->is_being_recorded = is_being_recorded(trace->path);
	trace->version = version ? (unsigned)version : FORMAT_VERSION;
	if (!version &&
	    !trace_warn(trace, "%s/" FORMAT_FILE " is damaged; reading the trace as version %d",
	                trace->path, FORMAT_VERSION))
		return fail_memory(error);
	if (scan_directory(trace, directory, error) < 0)
		return -1;
	if (faccessat(directory, META_FILE, F_OK, 0) < 0 &&
	    !trace_warn(trace,
	                "%s/" META_FILE
	                " is missing; the names, values and facts of the run are lost",
	                trace->path))
		return fail_memory(error);
	/*
	 * If the recording ended after the calls files were measured, some of its calls were not
	 * seen.
	 */
	trace->is_complete &= !trace->is_being_recorded;
	return 0;
}
