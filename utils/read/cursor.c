#include "read/cursor.h"

#include "base/parallel.h"
#include "read/jit/stacks.h"
#include "read/stream.h"
#include "read/view_private.h"

enum {
	CHUNKS_PER_JOB = 4
};

struct cursor {
	const struct view *view;
	struct stream *streams;
	size_t stream_count;
	struct stream **heap; /* by next_time */
	size_t heap_size;
	bool failed;
};

static uint64_t size_of(const struct trace *trace, const span_list *spans)
{
	uint64_t size = 0;

	FOR_EACH(span, spans)
		for (uint32_t i = span->first_chunk; i < span->end_chunk; i++)
			size += trace->tasks.items[span->task].chunks.items[i].header.size;
	return size;
}

bool view_spans(const struct view *view, uint32_t chunks_each, span_list *spans)
{
	if (!view->is_divisible || view_has_range(view))
		chunks_each = UINT32_MAX;
	for (uint32_t task = 0; task < view->trace->tasks.count; task++) {
		const uint32_t most =
			has_stack_samples(view_task(view, task)) ? UINT32_MAX : chunks_each;

		for (struct chunk_range rest = view_span_of(view, task);
		     rest.first_chunk < rest.end_chunk;) {
			struct chunk_range span = {
				task, rest.first_chunk,
				rest.first_chunk + MIN(most, rest.end_chunk - rest.first_chunk)
			};

			if (!ARRAY_PUSH(spans, span))
				return false;
			rest.first_chunk = span.end_chunk;
		}
	}
	progress_begin(view->settings.progress, size_of(view->trace, spans));
	return true;
}

static bool comes_first(const struct stream *left, const struct stream *right)
{
	return left->next_time != right->next_time ? left->next_time < right->next_time
	                                           : left < right;
}

static void sift_down(struct cursor *cursor, size_t at)
{
	struct stream **heap = cursor->heap;

	for (size_t child; (child = 2 * at + 1) < cursor->heap_size; at = child) {
		struct stream *parent = heap[at];

		child += child + 1 < cursor->heap_size && comes_first(heap[child + 1], heap[child]);
		if (!comes_first(heap[child], parent))
			return;
		heap[at] = heap[child];
		heap[child] = parent;
	}
}

struct cursor *cursor_open(const struct view *view, const struct chunk_range *spans, size_t count)
{
	struct cursor *cursor = calloc(1, sizeof(*cursor));

	if (!cursor)
		return NULL;
	cursor->view = view;
	cursor->streams = calloc(count + 1, sizeof(*cursor->streams));
	cursor->heap = calloc(count + 1, sizeof(void *));
	if (!cursor->streams || !cursor->heap) {
		cursor_close(cursor);
		return NULL;
	}
	cursor->stream_count = cursor->heap_size = count;
	for (size_t i = count; i-- > 0;) {
		cursor->streams[i].span = spans[i];
		cursor->streams[i].next_time = view->trace->tasks.items[spans[i].task]
		                                       .chunks.items[spans[i].first_chunk]
		                                       .header.first_time;
		cursor->heap[i] = &cursor->streams[i];
		sift_down(cursor, i);
	}
	return cursor;
}

struct cursor *cursor_open_all(const struct view *view)
{
	span_list spans = { 0 };
	struct cursor *cursor = view_spans(view, UINT32_MAX, &spans)
	                                ? cursor_open(view, spans.items, spans.count)
	                                : NULL;

	free(spans.items);
	return cursor;
}

void cursor_close(struct cursor *cursor)
{
	if (!cursor)
		return;
	for (size_t i = 0; i < cursor->stream_count; i++)
		stream_close(&cursor->streams[i]);
	free(cursor->streams);
	free(cursor->heap);
	free(cursor);
}

/* The earliest time that any stream but the first may yield. */
static uint64_t rivals_time(const struct cursor *cursor)
{
	uint64_t time = UINT64_MAX;

	for (size_t child = 1; child <= 2 && child < cursor->heap_size; child++)
		time = MIN(time, cursor->heap[child]->next_time);
	return time;
}

bool cursor_read(struct cursor *cursor, struct batch *batch)
{
	while (cursor->heap_size && !cursor->failed) {
		struct stream *stream = cursor->heap[0];

		if (stream->next == stream->end) {
			cursor->failed = !stream_fill(stream, cursor->view);
			if (stream->next == stream->end) {
				stream_close(stream);
				cursor->heap[0] = cursor->heap[--cursor->heap_size];
			} else {
				stream->next_time = stream->next->time;
			}
			sift_down(cursor, 0);
			continue;
		}

		uint64_t limit = rivals_time(cursor);
		batch->begin = stream->next;
		if (stream->end[-1].time <= limit)
			stream->next = stream->end;
		else
			while (++stream->next < stream->end && stream->next->time <= limit)
				continue;
		batch->end = stream->next;
		if (stream->next < stream->end) {
			stream->next_time = stream->next->time;
			sift_down(cursor, 0);
		}
		return true;
	}
	return false;
}

bool cursor_has_failed(const struct cursor *cursor)
{
	return !cursor || cursor->failed;
}

struct parallel_read {
	const struct view *view;
	const span_list *spans;
	bool (*take)(void *context, unsigned worker, const struct batch *batch);
	void *context;
};

static bool read_span(void *context, unsigned worker, size_t job)
{
	const struct parallel_read *read = context;
	struct cursor *cursor = cursor_open(read->view, &read->spans->items[job], 1);
	struct batch batch;
	bool is_fine = cursor != NULL;

	while (is_fine && cursor_read(cursor, &batch))
		is_fine = read->take(read->context, worker, &batch);
	is_fine &= !cursor_has_failed(cursor);
	cursor_close(cursor);
	return is_fine;
}

bool read_spans(const struct view *view, const span_list *spans,
                bool (*take)(void *context, unsigned worker, const struct batch *batch),
                void *context)
{
	return run_in_parallel(spans->count, read_span,
	                       &(struct parallel_read){ view, spans, take, context });
}

int read_in_parallel(const struct view *view,
                     bool (*take)(void *context, unsigned worker, const struct batch *batch),
                     void *context, struct error *error)
{
	span_list spans = { 0 };
	bool is_fine =
		view_spans(view, CHUNKS_PER_JOB, &spans) && read_spans(view, &spans, take, context);

	free(spans.items);
	return is_fine ? 0 : fail_memory(error);
}

int read_digested(const struct view *view, const struct digest_request *request,
                  bool (*take)(void *context, unsigned worker, const struct batch *batch),
                  void *context, struct error *error)
{
	AUTO_FREE struct view *digested = view_digested(view, request);

	return digested ? read_in_parallel(digested, take, context, error) : fail_memory(error);
}
