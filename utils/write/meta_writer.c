/* The bodies of the blocks of the meta file. meta.c reads them. */
#include "write/writer.h"

enum {
	FUNCTIONS_PER_BLOCK = 4096
};

static struct buffer *begin_meta(struct trace_writer *writer)
{
	writer->body.size = 0;
	return &writer->body;
}

static void end_meta(struct trace_writer *writer, enum block_kind kind)
{
	write_to_meta(writer, kind, &writer->body);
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

uint32_t write_module(struct trace_writer *writer, const struct trace_module *module)
{
	struct buffer *body = begin_meta(writer);

	buffer_put_varint(body, writer->module_count);
	buffer_put_string(body, module->path);
	buffer_put_string(body, module->build_id);
	buffer_put_varint(body, module->modified);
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

static void write_labels(struct trace_writer *writer, uint32_t first,
                         const struct trace_function *functions, size_t count)
{
	struct buffer *body = begin_meta(writer);

	for (size_t i = 0; i < count; i++) {
		const struct signature *signature = functions[i].signature;

		if (!signature || !signature->labels)
			continue;
		PUT_NUMBERS(body, first + i, signature->argument_count);
		for (const struct label *label = signature->labels;
		     label < signature->labels + signature->argument_count; label++) {
			buffer_put_string(body, label->name);
			buffer_put_string(body, label->unit ? label->unit : "");
			PUT_NUMBERS(body, label->notation, label->hex_from);
		}
	}
	if (body->size)
		end_meta(writer, BLOCK_LABELS);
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
	write_labels(writer, writer->function_count, functions, count);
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

void write_descents(struct trace_writer *writer, enum block_kind kind, uint64_t time,
                    const char *reason, const uint32_t *functions, size_t count)
{
	struct buffer *body = begin_meta(writer);

	buffer_put_varint(body, time);
	buffer_put_string(body, reason);
	for (size_t i = 0; i < count; i++)
		buffer_put_varint(body, functions[i]);
	end_meta(writer, kind);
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

void write_rename(struct trace_writer *writer, const struct task_record *task,
                  struct former_name former)
{
	PUT_NUMBERS(begin_meta(writer), task->id, former.until);
	buffer_put_string(&writer->body, former.name);
	buffer_put_string(&writer->body, task->name);
	end_meta(writer, BLOCK_RENAME);
}

void write_task_end(struct trace_writer *writer, const struct task_record *task)
{
	PUT_NUMBERS(begin_meta(writer), task->id, task->end, task->waited, task->chunk_count);
	buffer_put_string(&writer->body, task->name);
	end_meta(writer, BLOCK_TASK_END);

	HOLD(&writer->store_lock);
	store_end_task(writer->store, task->id);
}
