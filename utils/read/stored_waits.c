#include "read/stored_waits.h"

#include <inttypes.h>

#include "base/bytes.h"
#include "format/block.h"
#include "read/trace_private.h"

/* What is known within one block. */
struct block_reader {
	struct wait_table *table;
	struct bytes body;
	ARRAY(uint32_t) objects; /* their positions in the table, plus 1 */
	uint64_t time;
	uint32_t place;
	bool is_out_of_memory;
};

bool trace_has_waits(const struct trace *trace)
{
	return equals(trace_info(trace, WAITS_FACT), "yes");
}

void wait_table_free(struct wait_table *table)
{
	FOR_EACH(waits, &table->by_task)
		free(waits->items);
	free(table->by_task.items);
	free(table->objects.items);
	map_free(&table->positions);
	pool_free(&table->names);
}

const struct wait_object *object_of(const struct wait_table *table, const struct wait *wait)
{
	static const struct wait_object none = { .name = "" };

	return wait->object ? &table->objects.items[wait->object - 1] : &none;
}

/*
 * Only a slow call has its file's name, and the others share it. A new name means that the inode
 * is now another file's. Returns 0 when memory runs out.
 */
static uint32_t add_object(struct wait_table *table, struct wait_object object)
{
	uint32_t position = (uint32_t)map_get(&table->positions, object.identity);
	struct wait_object *known = position ? &table->objects.items[position - 1] : NULL;

	if (known && object.peer)
		known->peer = object.peer;
	if (known && (!*object.name || equals(object.name, known->name)))
		return position;
	if (!(object.name = pool_string(&table->names, object.name)))
		return 0;
	if (known && !*known->name) {
		known->name = object.name;
		return position;
	}
	return ARRAY_PUSH(&table->objects, object) &&
	                       map_set(&table->positions, object.identity, table->objects.count)
	               ? (uint32_t)table->objects.count
	               : 0;
}

static uint32_t read_object(struct block_reader *reader)
{
	struct bytes *body = &reader->body;
	const uint32_t number = bytes_below(body, reader->objects.count + 2);

	if (number <= reader->objects.count)
		return number ? reader->objects.items[number - 1] : 0;

	struct wait_object object = { .kind = bytes_below(body, OBJECT_KINDS) };
	object.identity = bytes_varint(body);
	object.peer = bytes_varint(body);
	object.number = bytes_varint(body);
	object.name = bytes_string(body);

	const uint32_t position = body->failed ? 0 : add_object(reader->table, object);
	reader->is_out_of_memory |=
		!body->failed && (!position || !ARRAY_PUSH(&reader->objects, position));
	return position;
}

static struct wait read_wait(struct block_reader *reader)
{
	struct bytes *body = &reader->body;
	const uint32_t head = bytes_below(body, (WAIT_FLAGS + 1) << OPERATION_BITS);
	struct wait wait = { .operation = head % (1 << OPERATION_BITS),
		             .flags = (uint8_t)(head >> OPERATION_BITS) };

	wait.start = reader->time + bytes_varint(body);
	wait.end = reader->time = wait.start + bytes_varint(body);
	wait.place = reader->place += (uint32_t)bytes_signed(body);
	wait.result = bytes_signed(body);
	wait.value = bytes_below(body, 1ULL << 32);
	wait.thread = (int32_t)bytes_below(body, INT32_MAX);
	wait.object = read_object(reader);
	wait.kernel_place = read_object(reader);
	return wait;
}

/*
 * A wait that was unfinished at a snapshot comes again. Any other overlap is of a file that was
 * copied. An operation of a later release is passed over.
 */
static bool add_wait(wait_list *waits, const struct wait *wait)
{
	const struct wait *last = waits->count ? &ARRAY_LAST(waits) : NULL;

	if (wait->end < wait->start || wait->end > INT64_MAX || !wait->operation ||
	    wait->operation >= OPERATION_COUNT)
		return true;
	if (last && (last->flags & WAIT_UNFINISHED) && last->start == wait->start &&
	    last->end <= wait->end)
		waits->count--;
	else if (last && wait->start < last->end)
		return true;
	return ARRAY_PUSH(waits, *wait);
}

static bool read_block(struct trace *trace, const struct chunk *block, struct wait_table *table,
                       wait_list *waits)
{
	const struct trace_file *file = &trace->files.items[block->file];
	struct block_reader reader = { table, .time = block->header.first_time };
	AUTO_BUFFER struct buffer unpacked = { 0 };

	if (MAX(block->header.size, block->header.unpacked_size) <= MAX_WAITS_SIZE &&
	    block_unpack_body(file->descriptor, block->offset, &block->header, &unpacked))
		reader.body = bytes_of(unpacked.data, unpacked.size);
	else
		bytes_fail(&reader.body);
	while (bytes_left(&reader.body) && !reader.is_out_of_memory) {
		const struct wait wait = read_wait(&reader);

		reader.is_out_of_memory |= !reader.body.failed && !add_wait(waits, &wait);
	}
	free(reader.objects.items);
	return !reader.is_out_of_memory &&
	       (!reader.body.failed ||
	        trace_warn(trace,
	                   "%s/%s is damaged at byte %" PRIu64 ": thread %d lost some of its waits",
	                   trace->path, file->name, block->offset, block->header.tid));
}

int read_waits(struct trace *trace, uint64_t from, uint64_t to, struct wait_table *table,
               struct error *error)
{
	const char *fact = trace_info(trace, WAITS_FACT);

	*table = (struct wait_table){ 0 };
	if (!trace_has_waits(trace))
		return fail(error, "%s has no waits: %s", trace->path,
		            *fact ? fact : "its recorder did not record them; record it again");
	if (!ARRAY_EXTEND(&table->by_task, trace->tasks.count))
		return fail_memory(error);
	FOR_EACH(task, &trace->tasks)
		FOR_EACH(block, &task->wait_blocks)
			if (block->header.last_time >= from && block->header.first_time <= to &&
			    !read_block(trace, block, table,
			                &table->by_task.items[task - trace->tasks.items]))
				return fail_memory(error);
	return 0;
}
