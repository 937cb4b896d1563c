/*
 * The file is one block. Its body is varints: fingerprint, number of items, and the items' words.
 */
#include "analysis/summary.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/bytes.h"
#include "base/output.h"
#include "base/units.h"
#include "format/block.h"
#include "format/directory.h"

enum {
	SUMMARY_VERSION = 4, /* raise it when an analysis changes its results or its structs */
	MIN_CALLS = 1000000, /* a shorter trace is read quickly anyway */
	MIN_CALLS_PER_ITEM = 16,
	/* All summaries together may take this part (1/N) of the trace's size, or else the bytes.
	 */
	SHARE_OF_TRACE = 10,
	ALLOWED_BYTES = 20000000,
};

static void mix(uint64_t *hash, uint64_t value)
{
	*hash = mixed_hash(*hash, value);
}

static void mix_text(uint64_t *hash, const char *text)
{
	for (const char *letter = text; letter && *letter; letter++)
		mix(hash, (uint8_t)*letter);
}

/* Any write to a file changes its ctime, which cannot be set back. */
static bool take_fingerprint(struct summary *summary)
{
	const trace_function_list *functions = trace_functions(summary->trace);
	struct trace_storage storage = trace_storage(summary->trace);
	uint64_t *hash = &summary->fingerprint;
	struct stat status;

	mix(hash, SUMMARY_VERSION);
	mix(hash, summary->item_size);
	mix_text(hash, summary->name);
	/* Rows are merged by name or source, which may have been found only now. */
	for (size_t i = 0; storage.has_late_symbols && i < functions->count; i++) {
		mix(hash, i);
		mix_text(hash, functions->items[i].name);
		mix_text(hash, functions->items[i].source);
	}
	FOR_EACH(file, storage.files) {
		if (fstat(file->descriptor, &status) < 0)
			return false;
		summary->most_bytes += (uint64_t)status.st_size / SHARE_OF_TRACE;
		mix(hash, status.st_ino);
		mix(hash, (uint64_t)status.st_size);
		mix(hash, nanoseconds_of(status.st_ctim));
		summary->newest_change =
			MAX(summary->newest_change, nanoseconds_of(status.st_ctim));
	}
	summary->most_bytes = MIN(MAX(summary->most_bytes, ALLOWED_BYTES), MAX_BLOCK_SIZE);
	FOR_EACH(task, trace_tasks(summary->trace))
		FOR_EACH(chunk, &task->chunks)
			mix(hash, chunk->header.header_checksum);
	return true;
}

void summary_open(struct summary *summary, const struct view *view, const char *subject,
                  const struct analysis_request *request, size_t item_size)
{
	const struct trace *trace = view_trace(view);
	struct trace_storage storage = trace_storage(trace);

	*summary = (struct summary){ .trace = trace, .directory = -1, .item_size = item_size };
	if (view_traits(view).is_filtered || view_has_range(view) ||
	    view_settings(view)->tid_count || !storage.format->keeps_summaries ||
	    !storage.is_complete || storage.is_being_recorded ||
	    trace_counts(trace).all < MIN_CALLS)
		return;
	snprintf(summary->name, sizeof(summary->name), "summary-%s-%d%d%d%d%d%d%d%d", subject,
	         view_settings(view)->demangling, request->by, request->compensates,
	         request->with_spreads + request->only_estimates, request->with_percentiles,
	         request->with_outermost, request->with_waits, request->with_cpus);
	if (take_fingerprint(summary))
		summary->directory = open(trace_path(trace), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

void summary_depend_on(struct summary *summary, const void *key, size_t size)
{
	for (size_t i = 0; i < size; i++)
		mix(&summary->fingerprint, ((const uint8_t *)key)[i]);
}

void summary_close(struct summary *summary)
{
	close_descriptor_at(&summary->directory);
	summary->directory = -1;
}

/*
 * The summary must be newer than the trace's files. Otherwise a change to them within the same tick
 * of the file system's clock could go unnoticed.
 */
static bool read_body(const struct summary *summary, struct buffer *body)
{
	AUTO_CLOSE int descriptor = openat(summary->directory, summary->name,
	                                   O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
	struct block_header header;
	struct stat status;
	uint64_t offset = 0;

	return descriptor >= 0 && fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
	       nanoseconds_of(status.st_mtim) > summary->newest_change &&
	       (uint64_t)status.st_size <= summary->most_bytes &&
	       block_find(descriptor, (uint64_t)status.st_size, &offset, &header) &&
	       block_read_body(descriptor, offset, &header, body);
}

void *summary_load(const struct summary *summary, size_t *count)
{
	const size_t words_each = summary->item_size / sizeof(uint64_t);
	AUTO_BUFFER struct buffer body = { 0 };

	if (summary->directory < 0 || !read_body(summary, &body))
		return NULL;

	struct bytes bytes = bytes_of(body.data, body.size);
	if (bytes_varint(&bytes) != summary->fingerprint)
		return NULL;
	*count = bytes_below(&bytes, body.size / words_each + 1);

	uint8_t *items = calloc(*count + 1, summary->item_size);
	for (size_t i = 0; items && i < *count * words_each; i++)
		memcpy(items + i * sizeof(uint64_t), &(uint64_t){ bytes_varint(&bytes) },
		       sizeof(uint64_t));
	if (!bytes.failed && !bytes_left(&bytes))
		return items;
	free(items);
	return NULL;
}

static bool has_damaged_chunks(const struct trace *trace)
{
	FOR_EACH(task, trace_tasks(trace))
		FOR_EACH(chunk, &task->chunks)
			if (chunk->is_damaged)
				return true;
	return false;
}

/* Writing past `ulimit -f` would end the command. */
static bool may_write(size_t size)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_FSIZE, &limit) == 0 && size <= limit.rlim_cur;
}

/* Deletes the oldest summaries until one of `size` bytes fits. */
static bool make_room(const struct summary *summary, uint64_t size)
{
	AUTO_CONTENTS struct trace_contents contents = { 0 };

	for (bool is_fine = contents_read(&contents, summary->directory); is_fine;) {
		uint64_t sum = size, oldest_time = UINT64_MAX;
		const char *oldest = NULL;
		struct stat status;

		FOR_EACH(name, &contents.files) {
			if (!starts_with(*name, SUMMARY_FILE_PREFIX) ||
			    fstatat(summary->directory, *name, &status, AT_SYMLINK_NOFOLLOW) < 0)
				continue;
			sum += (uint64_t)status.st_size;
			if (nanoseconds_of(status.st_mtim) < oldest_time) {
				oldest_time = nanoseconds_of(status.st_mtim);
				oldest = *name;
			}
		}
		if (sum <= summary->most_bytes)
			return true;
		is_fine = oldest && unlinkat(summary->directory, oldest, 0) == 0;
	}
	return false;
}

/*
 * When root reads another user's trace, the summary must belong to that user, who could not use it
 * otherwise.
 */
static bool give_to_owner_of(int directory, int descriptor)
{
	struct stat status;

	return geteuid() != 0 || (fstat(directory, &status) == 0 &&
	                          fchown(descriptor, status.st_uid, status.st_gid) == 0);
}

void summary_keep(const struct summary *summary, const void *items, size_t count)
{
	AUTO_BUFFER struct buffer body = { 0 };
	struct block_header header = { 0 };

	if (summary->directory < 0 || has_damaged_chunks(summary->trace) ||
	    count > trace_counts(summary->trace).all / MIN_CALLS_PER_ITEM)
		return;
	buffer_put_varint(&body, summary->fingerprint);
	buffer_put_varint(&body, count);
	for (struct bytes words = bytes_of(items, count * summary->item_size);
	     bytes_left(&words) && body.size <= summary->most_bytes;)
		buffer_put_varint(&body, bytes_fixed(&words, sizeof(uint64_t)));
	if (body.failed || sizeof(header) + body.size > summary->most_bytes ||
	    !may_write(sizeof(header) + body.size))
		return;
	block_seal(&header, body.data, body.size);

	/*
	 * No lock is needed: a command that reads a half-written summary finds its checksum wrong.
	 */
	unlinkat(summary->directory, summary->name, 0);
	if (!make_room(summary, sizeof(header) + body.size))
		return;

	AUTO_CLOSE int descriptor = openat(summary->directory, summary->name,
	                                   O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (descriptor >= 0 && (!give_to_owner_of(summary->directory, descriptor) ||
	                        write_all(descriptor, &header, sizeof(header)) < 0 ||
	                        write_all(descriptor, body.data, body.size) < 0))
		unlinkat(summary->directory, summary->name, 0);
}
