#include "write/wait_writer.h"

/* An object is described at its first use in a block, and again once its name is known. */
static void put_object(struct wait_writer *writer, const struct wait_object *object)
{
	uint64_t known = object ? map_get(&writer->objects, object->identity) : 0;
	bool is_named = object && *object->name;

	if (!object || (known && (known & 1) >= is_named)) {
		buffer_put_varint(&writer->body, known >> 1);
		return;
	}
	writer->object_count++;
	PUT_NUMBERS(&writer->body, writer->object_count, object->kind, object->identity,
	            object->peer, object->number);
	buffer_put(&writer->body, object->name, strlen(object->name) + 1);
	writer->body.failed |=
		!map_set(&writer->objects, object->identity, writer->object_count << 1 | is_named);
}

/* A wait that a snapshot has stored as unfinished comes again, and so begins a block. */
void write_wait(struct wait_writer *writer, const struct wait *wait,
                const struct wait_object *object, const char *kernel_place)
{
	if (!writer->count++) {
		writer->first_time = writer->last_time = wait->start;
		writer->last_place = 0;
	}
	PUT_NUMBERS(&writer->body, wait->operation | (uint64_t)wait->flags << OPERATION_BITS,
	            wait->start - writer->last_time, wait->end - wait->start,
	            zigzag((int32_t)(wait->place - writer->last_place)), zigzag(wait->result),
	            wait->value, (uint32_t)wait->thread);
	put_object(writer, object);
	put_object(writer, kernel_place
	                           ? &(struct wait_object){ identity_of(OBJECT_KERNEL_PLACE, 0,
	                                                                (uintptr_t)kernel_place),
	                                                    .name = kernel_place,
	                                                    .kind = OBJECT_KERNEL_PLACE }
	                           : NULL);
	writer->last_time = wait->end;
	writer->last_place = wait->place;
}

void flush_waits(struct wait_writer *writer, struct trace_writer *trace,
                 const struct task_record *task)
{
	if (!writer->count)
		return;
	write_task_block(trace, task,
	                 (struct block_header){ .kind = BLOCK_WAITS,
	                                        .sequence = writer->sequence++,
	                                        .first_time = writer->first_time,
	                                        .last_time = writer->last_time },
	                 &writer->body);
	wait_writer_free(writer);
}

/* A quiet thread so holds no memory. */
void wait_writer_free(struct wait_writer *writer)
{
	buffer_free(&writer->body);
	map_free(&writer->objects);
	*writer = (struct wait_writer){ .sequence = writer->sequence };
}
