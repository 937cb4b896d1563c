#include "write/writer.h"

#include <errno.h>

#include "base/output.h"
#include "format/block.h"

enum {
	WORTH_COMPRESSING = 512
};

struct trace_writer *trace_writer_open(const struct store_settings *settings, struct error *error)
{
	struct trace_writer *writer = malloc(sizeof(*writer));

	if (!writer) {
		fail_memory(error);
		return NULL;
	}
	*writer = (struct trace_writer){
		.settings = *settings,
		.function_count = 1,
	};
	if ((!settings->tap || settings->tap->begin(settings->tap, error) == 0) &&
	    (writer->store = store_open(settings, error)))
		return writer;
	trace_writer_free(writer);
	return NULL;
}

void trace_writer_free(struct trace_writer *writer)
{
	if (!writer)
		return;
	store_free(writer->store);
	for (struct packer *next; writer->idle_packers; writer->idle_packers = next) {
		next = writer->idle_packers->next_idle;
		packer_free(writer->idle_packers);
	}
	buffer_free(&writer->body);
	free(writer);
}

static void check_store(struct trace_writer *writer, int status)
{
	if (status < 0)
		writer->error = STORE_HAS_FAILED;
}

static struct packer *take_idle_packer(struct trace_writer *writer)
{
	HOLD(&writer->packers_lock);
	struct packer *packer = writer->idle_packers;

	if (packer)
		writer->idle_packers = packer->next_idle;
	return packer;
}

/* NULL if the writer has failed, or does so now. */
static struct packer *borrow_packer(struct trace_writer *writer)
{
	if (writer->error)
		return NULL;

	struct packer *packer = take_idle_packer(writer);
	if (!packer && !(packer = packer_create()))
		writer->error = ENOMEM;
	return packer;
}

static void return_packer(struct trace_writer *writer, struct packer *packer)
{
	HOLD(&writer->packers_lock);

	packer->next_idle = writer->idle_packers;
	writer->idle_packers = packer;
}

/* Returns the file that the caller must append the block to, or -1. */
static int hand_to_store(struct trace_writer *writer, enum destination destination,
                         const struct block_header *block)
{
	HOLD(&writer->store_lock);
	int descriptor = -1;

	if (writer->error)
		return -1;
	writer->call_count += block->call_count;
	writer->untimed_count += block->untimed_count;
	if (writer->settings.tap)
		writer->settings.tap->take(writer->settings.tap, block);
	if (writer->settings.digester)
		writer->settings.digester->take(writer->settings.digester, block);
	check_store(writer,
	            block->kind == BLOCK_CHUNK
	                    ? store_place(writer->store, block, writer->has_many_threads,
	                                  &descriptor, &writer->failure)
	                    : store_append(writer->store, destination, block, &writer->failure));
	return descriptor;
}

static void store_block(struct trace_writer *writer, enum destination destination,
                        const struct block_header *block)
{
	int descriptor = hand_to_store(writer, destination, block);

	if (descriptor < 0 || write_all(descriptor, block, block_size(block)) == 0)
		return;

	int cause = errno;
	HOLD(&writer->store_lock);
	errno = cause;
	check_store(writer,
	            fail_errno(&writer->failure, "cannot write to %s", writer->settings.directory));
}

/* `body` is NULL if memory ran out while it was made. */
static void seal_and_store(struct trace_writer *writer, struct packer *packer,
                           enum destination destination, struct block_header *header,
                           const struct buffer *body)
{
	struct buffer *block = &packer->block;

	block->size = 0;
	buffer_put(block, header, sizeof(*header));
	if (body && header->unpacked_size)
		append_compressed(packer, block, body, false);
	else if (body)
		buffer_put(block, body->data, body->size);
	if (!body || body->failed || block->failed ||
	    MAX(body->size, block->size) > MAX_BLOCK_SIZE) {
		writer->error = ENOMEM;
		return;
	}
	block_seal(header, block->data + sizeof(*header), block->size - sizeof(*header));
	memcpy(block->data, header, sizeof(*header));
	store_block(writer, destination, (const void *)block->data);
}

static void write_block(struct trace_writer *writer, enum destination destination,
                        struct block_header *header, const struct buffer *body)
{
	struct packer *packer = borrow_packer(writer);

	if (!packer)
		return;
	seal_and_store(writer, packer, destination, header, body);
	return_packer(writer, packer);
}

void write_to_calls(struct trace_writer *writer, struct block_header *header,
                    const struct buffer *body)
{
	write_block(writer, TO_CALLS, header, body);
}

void write_task_block(struct trace_writer *writer, const struct task_record *task,
                      struct block_header header, const struct buffer *body)
{
	header.unpacked_size = body->size >= WORTH_COMPRESSING ? (uint32_t)body->size : 0;
	header.task = task->id;
	header.pid = task->pid;
	header.tid = task->tid;
	write_to_calls(writer, &header, body);
}

void write_chunk(struct trace_writer *writer, struct block_header *header,
                 const struct raw_chunk *chunk)
{
	struct packer *packer = borrow_packer(writer);

	if (!packer)
		return;
	header->kind = BLOCK_CHUNK;
	header->function_limit = writer->function_count;
	seal_and_store(writer, packer, TO_CALLS, header, pack_chunk(packer, chunk));
	return_packer(writer, packer);
}

void write_to_meta(struct trace_writer *writer, enum block_kind kind, const struct buffer *body)
{
	struct block_header header = { .kind = kind };

	if (body->size >= WORTH_COMPRESSING)
		header.unpacked_size = (uint32_t)body->size;
	write_block(writer, TO_META, &header, body);
}

void write_warning(struct trace_writer *writer, const char *text)
{
	writer->body.size = 0;
	buffer_put_string(&writer->body, text);
	write_to_meta(writer, BLOCK_WARNING, &writer->body);
}

/* Marks the trace as whole. */
static void write_end(struct trace_writer *writer)
{
	write_to_meta(writer, BLOCK_END, &(struct buffer){ 0 });
}

void trace_writer_begin_snapshot(struct trace_writer *writer)
{
	if (!writer->error)
		check_store(writer, store_hold(writer->store, false, &writer->failure));
}

void trace_writer_end_snapshot(struct trace_writer *writer)
{
	if (!writer->settings.flight_size)
		return;
	write_end(writer);
	if (!writer->error)
		check_store(writer, store_hold(writer->store, true, &writer->failure));
}

static const char *tell_of_failure(struct trace_writer *writer, const char *effect)
{
	if (writer->error > 0)
		fail(&writer->failure, "cannot write the trace: %s", strerror(writer->error));
	fail(&writer->failure, "%s. %s", writer->failure.text, effect);
	writer->has_told_of_error = writer->error != 0;
	return writer->failure.text;
}

static void write_digests(struct trace_writer *writer)
{
	struct digester *digester = writer->settings.digester;

	for (struct block_header header;
	     digester && digester->give(digester, &header, &writer->body);) {
		header.unpacked_size = (uint32_t)writer->body.size;
		write_to_calls(writer, &header, &writer->body);
	}
}

const char *trace_writer_tend(struct trace_writer *writer)
{
	write_digests(writer);

	struct error reason;
	bool should_end = !writer->error && store_tend(writer->store, &reason) < 0;

	if (writer->is_ending || (!should_end && !writer->error))
		return NULL;
	writer->is_ending = true;
	if (should_end) {
		fail(&writer->failure, "the trace is incomplete: %s", reason.text);
		write_warning(writer, writer->failure.text);
		writer->failure = reason;
	}
	return tell_of_failure(writer, "The trace ends here, and the program runs on");
}

const char *trace_writer_finish(struct trace_writer *writer)
{
	trace_writer_begin_snapshot(writer);
	write_digests(writer);
	write_end(writer);
	if (!writer->error)
		check_store(writer, store_finish(writer->store, &writer->failure));
	writer->total_size = writer->store->size;
	writer->call_count = writer->store->call_count;
	return writer->error && !writer->has_told_of_error
	               ? tell_of_failure(writer, "The trace is incomplete")
	               : NULL;
}
