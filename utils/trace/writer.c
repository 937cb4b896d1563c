#define ZSTD_STATIC_LINKING_ONLY /* for the name of ZSTD_c_literalCompressionMode */
#include "trace/writer.h"

#include <errno.h>

#include "trace/block.h"

enum {
	WORTH_COMPRESSING = 512,
	FUNCTIONS_PER_BLOCK = 4096,
	NO_MATCHES_LEVEL = -100000,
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
		.compressor = ZSTD_createCCtx(),
	};
	if (!writer->compressor)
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
	ZSTD_freeCCtx(writer->compressor);
	buffer_free(&writer->block);
	buffer_free(&writer->body);
	for (size_t i = 0; i < COLUMN_COUNT; i++)
		buffer_free(&writer->columns[i]);
	free(writer->dictionary_slots.items);
	free(writer);
}

/* A frame that zstd skips, of at least so many bytes. */
static void put_padding(struct buffer *out, size_t size)
{
	const uint32_t header[] = { ZSTD_MAGIC_SKIPPABLE_START, (uint32_t)size };

	buffer_put(out, header, sizeof(header));
	buffer_fill(out, 0, size);
}

void append_compressed(struct trace_writer *writer, struct buffer *out, const struct buffer *data,
                       bool entropy_only)
{
	size_t room = ZSTD_compressBound(data->size);

	if (!buffer_reserve(out, room))
		return;
	ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel,
	                       entropy_only ? NO_MATCHES_LEVEL : 1);
	ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_literalCompressionMode, 1);

	size_t size = ZSTD_compress2(writer->compressor, out->data + out->size, room, data->data,
	                             data->size);
	if (ZSTD_isError(size)) {
		out->failed = true;
		return;
	}
	out->size += size;
	if (data->size > size * MAX_EXPANSION)
		put_padding(out, data->size / MAX_EXPANSION + 1 - size);
}

static void check_store(struct trace_writer *writer, int status)
{
	if (status < 0)
		writer->error = STORE_HAS_FAILED;
}

static void write_block(struct trace_writer *writer, enum stream stream,
                        struct block_header *header, const struct buffer *body)
{
	struct buffer *block = &writer->block;

	block->size = 0;
	buffer_put(block, header, sizeof(*header));
	if (header->unpacked_size)
		append_compressed(writer, block, body, false);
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
	check_store(writer, store_append(writer->store, stream, sealed, &writer->failure));
	writer->total_size += block->size;
}

void write_to_calls(struct trace_writer *writer, struct block_header *header,
                    const struct buffer *body)
{
	write_block(writer, STREAM_CALLS, header, body);
}

void write_chunk(struct trace_writer *writer, struct block_header *header,
                 const struct buffer *body)
{
	header->kind = BLOCK_CHUNK;
	header->function_limit = writer->function_count;
	write_to_calls(writer, header, body);
	writer->call_count += writer->error ? 0 : header->call_count;
}

struct buffer *begin_meta(struct trace_writer *writer)
{
	writer->body.size = 0;
	return &writer->body;
}

void end_meta(struct trace_writer *writer, enum block_kind kind)
{
	struct block_header header = { .kind = kind };

	if (writer->body.size >= WORTH_COMPRESSING)
		header.unpacked_size = (uint32_t)writer->body.size;
	write_block(writer, STREAM_META, &header, &writer->body);
}

void put_numbers(struct buffer *body, const uint64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		buffer_put_varint(body, numbers[i]);
}

void write_info(struct trace_writer *writer, const char *const *keys_and_values, size_t pairs)
{
	struct buffer *body = begin_meta(writer);

	for (size_t i = 0; i < 2 * pairs; i++)
		buffer_put_string(body, keys_and_values[i]);
	end_meta(writer, BLOCK_INFO);
}

void write_warning(struct trace_writer *writer, const char *text)
{
	buffer_put_string(begin_meta(writer), text);
	end_meta(writer, BLOCK_WARNING);
}

uint32_t write_module(struct trace_writer *writer, const struct trace_module *module)
{
	struct buffer *body = begin_meta(writer);

	buffer_put_varint(body, writer->module_count);
	buffer_put_string(body, module->path);
	buffer_put_string(body, module->build_id);
	end_meta(writer, BLOCK_MODULE);
	return writer->module_count++;
}

static uint32_t type_id(const struct value_type *type)
{
	return type ? type->id : 0;
}

/* Each type is written once, after the types that it is made of. */
static void put_type(struct trace_writer *writer, struct value_type *type)
{
	struct buffer *body = &writer->body;

	if (!type || type->id)
		return;
	put_type(writer, type->element);
	for (uint32_t i = 0; i < type->member_count; i++)
		put_type(writer, type->members[i].type);
	type->id = ++writer->type_count;
	PUT_NUMBERS(body, RECORD_TYPE, type->id, type->format, type->size, type_id(type->element),
	            type->member_count);
	buffer_put_string(body, type->name ? type->name : "");
	for (uint32_t i = 0; i < type->member_count; i++) {
		const struct member *member = &type->members[i];

		buffer_put_string(body, member->name);
		buffer_put_signed(body, member->value);
		PUT_NUMBERS(body, member->bit_size, type_id(member->type));
	}
}

static void write_signatures(struct trace_writer *writer, uint32_t first,
                             const struct trace_function *functions, size_t count)
{
	struct buffer *body = begin_meta(writer);

	for (size_t i = 0; i < count; i++) {
		const struct signature *signature = functions[i].signature;

		if (!signature)
			continue;
		put_type(writer, signature->result);
		for (uint32_t at = 0; at < signature->argument_count; at++)
			put_type(writer, signature->arguments[at].type);
		PUT_NUMBERS(body, RECORD_SIGNATURE, first + i, type_id(signature->result),
		            signature->argument_count);
		for (uint32_t at = 0; at < signature->argument_count; at++)
			PUT_NUMBERS(body, signature->arguments[at].type->id,
			            signature->arguments[at].integer_number);
	}
	if (body->size)
		end_meta(writer, BLOCK_SIGNATURES);
}

static void write_function_block(struct trace_writer *writer,
                                 const struct trace_function *functions, size_t count)
{
	struct buffer *body = begin_meta(writer);

	buffer_put_varint(body, writer->function_count);
	for (const struct trace_function *function = functions; function < functions + count;
	     function++) {
		PUT_NUMBERS(body, function->module, function->offset, function->size,
		            function->flags, function->line, function->source_root);
		buffer_put_string(body, function->name);
		buffer_put_string(body, function->library ? function->library : "");
		buffer_put_string(body, function->source ? function->source : "");
	}
	end_meta(writer, BLOCK_FUNCTIONS);
	write_signatures(writer, writer->function_count, functions, count);
	writer->function_count += (uint32_t)count;
}

uint32_t write_functions(struct trace_writer *writer, const struct trace_function *functions,
                         size_t count)
{
	uint32_t first = writer->function_count;

	if (count > MAX_FUNCTIONS - first)
		return 0;
	for (size_t done = 0; done < count; done += FUNCTIONS_PER_BLOCK)
		write_function_block(writer, functions + done,
		                     MIN(count - done, FUNCTIONS_PER_BLOCK));
	return first;
}

void write_unhooked(struct trace_writer *writer, const struct unhooked_function *functions,
                    size_t count)
{
	struct buffer *body = begin_meta(writer);

	for (size_t i = 0; i < count; i++) {
		buffer_put_varint(body, functions[i].function);
		buffer_put_string(body, functions[i].reason);
	}
	if (count)
		end_meta(writer, BLOCK_UNHOOKED);
}

void write_image(struct trace_writer *writer, const struct trace_image *image)
{
	PUT_NUMBERS(begin_meta(writer), image->id, (uint32_t)image->pid, image->time);
	buffer_put_string(&writer->body, image->path);
	end_meta(writer, BLOCK_IMAGE);
}

void write_load(struct trace_writer *writer, const struct trace_load *load)
{
	PUT_NUMBERS(begin_meta(writer), load->image, load->module, load->time, load->address);
	end_meta(writer, BLOCK_LOAD);
}

void write_task(struct trace_writer *writer, const struct task_record *task)
{
	PUT_NUMBERS(begin_meta(writer), task->id, (uint32_t)task->pid, (uint32_t)task->tid,
	            (uint32_t)task->parent_tid, task->image, task->flags, task->start);
	buffer_put_string(&writer->body, task->name);
	end_meta(writer, BLOCK_TASK);
}

void write_task_end(struct trace_writer *writer, const struct task_record *task)
{
	PUT_NUMBERS(begin_meta(writer), task->id, task->end, task->waited, task->chunk_count);
	buffer_put_string(&writer->body, task->name);
	end_meta(writer, BLOCK_TASK_END);
}

void write_end(struct trace_writer *writer)
{
	begin_meta(writer);
	end_meta(writer, BLOCK_END);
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
