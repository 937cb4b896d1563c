#include "write/writer.h"

#include <errno.h>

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
	if (!packer_init(&writer->packer))
		fail_memory(error);
	else if ((!settings->tap || settings->tap->begin(settings->tap, error) == 0) &&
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
	packer_free(&writer->packer);
	buffer_free(&writer->block);
	buffer_free(&writer->body);
	free(writer);
}

static void check_store(struct trace_writer *writer, int status)
{
	if (status < 0)
		writer->error = STORE_HAS_FAILED;
}

static void write_block(struct trace_writer *writer, enum destination destination,
                        struct block_header *header, const struct buffer *body)
{
	struct buffer *block = &writer->block;

	block->size = 0;
	buffer_put(block, header, sizeof(*header));
	if (header->unpacked_size)
		append_compressed(&writer->packer, block, body, false);
	else
		buffer_put(block, body->data, body->size);
	if (!writer->error &&
	    (body->failed || block->failed || MAX(body->size, block->size) > MAX_BLOCK_SIZE))
		writer->error = ENOMEM;
	if (writer->error)
		return;
	block_seal(header, block->data + sizeof(*header), block->size - sizeof(*header));
	memcpy(block->data, header, sizeof(*header));

	const struct block_header *sealed = (const void *)block->data;
	if (writer->settings.tap)
		writer->settings.tap->take(writer->settings.tap, sealed);
	check_store(writer, store_append(writer->store, destination, sealed, &writer->failure));
	writer->total_size += block->size;
}

void write_to_calls(struct trace_writer *writer, struct block_header *header,
                    const struct buffer *body)
{
	write_block(writer, TO_CALLS, header, body);
}

void write_chunk(struct trace_writer *writer, struct block_header *header,
                 const struct buffer *body)
{
	header->kind = BLOCK_CHUNK;
	header->function_limit = writer->function_count;
	write_to_calls(writer, header, body);
	writer->call_count += writer->error ? 0 : header->call_count;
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

const char *trace_writer_tend(struct trace_writer *writer)
{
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
	write_end(writer);
	if (!writer->error)
		check_store(writer, store_finish(writer->store, &writer->failure));
	writer->total_size = writer->store->size;
	writer->call_count = writer->store->call_count;
	return writer->error && !writer->has_told_of_error
	               ? tell_of_failure(writer, "The trace is incomplete")
	               : NULL;
}
