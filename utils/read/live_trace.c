#include "read/live_trace.h"

#include <sys/mman.h>

#include "format/block.h"
#include "read/meta.h"
#include "read/native.h"

bool live_trace_open(struct live_trace *live)
{
	*live = (struct live_trace){ .trace = trace_create(&native_source),
		                     .file = memfd_create("chunks", MFD_CLOEXEC) };
	if (live->trace && live->file >= 0 &&
	    ARRAY_PUSH(&live->trace->files, (struct trace_file){ "", live->file }))
		return true;
	close_descriptor_at(&live->file);
	return false;
}

void live_trace_close(struct live_trace *live)
{
	trace_close(live->trace);
	free(live->spans.items);
}

/* By image and module, as trace_function_address() needs them. */
static void order_last_load(struct trace *trace)
{
	struct trace_load last = ARRAY_LAST(&trace->loads), *place = &ARRAY_LAST(&trace->loads);

	for (; place > trace->loads.items &&
	       (place[-1].image != last.image ? place[-1].image > last.image
	                                      : place[-1].module > last.module);
	     place--)
		*place = place[-1];
	*place = last;
}

static bool add_meta_block(struct live_trace *live, const struct block_header *block)
{
	AUTO_BUFFER struct buffer body = { 0 };

	if (!block_unpack_body(live->file, live->file_size, block, &body))
		return false;

	const void *kept = pool_copy(&live->trace->pool, body.data, body.size);
	if (!kept || !read_meta_block(live->trace, block->kind, bytes_of(kept, body.size)))
		return false;
	if (block->kind == BLOCK_LOAD)
		order_last_load(live->trace);
	return true;
}

static bool add_chunk(struct live_trace *live, const struct block_header *block)
{
	struct trace_task *task = trace_task_with_id(live->trace, block->task);
	struct chunk chunk = { .header = *block, .offset = live->file_size };

	if (!task || (!task->chunks.count &&
	              !ARRAY_PUSH(&live->spans,
	                          (struct chunk_range){
					  .task = (uint32_t)(task - live->trace->tasks.items) })))
		return false;
	/* The chunks that were dropped must not show as a gap. */
	chunk.header.sequence = (uint32_t)task->chunks.count;
	live->file_size += block_size(block);
	return ARRAY_PUSH(&task->chunks, chunk);
}

/*
 * The info blocks are left out: some of their facts would make the view filter again what the
 * recorder has filtered.
 */
static bool is_needed(enum block_kind kind)
{
	return kind == BLOCK_CHUNK || (kind >= BLOCK_MODULE && kind <= BLOCK_TASK);
}

bool live_trace_add(struct live_trace *live, const struct block_header *block)
{
	return !is_needed(block->kind) ||
	       (pwrite(live->file, block, block_size(block), (off_t)live->file_size) ==
	                (ssize_t)block_size(block) &&
	        (block->kind == BLOCK_CHUNK ? add_chunk : add_meta_block)(live, block));
}

struct cursor *live_trace_read(struct live_trace *live, const struct view *view)
{
	FOR_EACH(span, &live->spans)
		span->end_chunk = (uint32_t)live->trace->tasks.items[span->task].chunks.count;
	return cursor_open(view, live->spans.items, live->spans.count);
}

void live_trace_drop_chunks(struct live_trace *live)
{
	FOR_EACH(span, &live->spans) {
		struct trace_task *task = &live->trace->tasks.items[span->task];

		free(task->chunks.items);
		memset(&task->chunks, 0, sizeof(task->chunks));
	}
	live->spans.count = live->file_size = 0;
}
