#include "export/spans.h"

#include "base/parallel.h"

enum {
	WRITE_SIZE = 64 << 10,
	MAX_HELD = 32 << 20
};

struct span_writer {
	struct output *output;
	const struct view *view;
	const struct span_format *format;
	span_list spans;
	struct buffer texts[MAX_WORKERS];

	pthread_mutex_t lock;
	pthread_cond_t turn_has_passed;
	atomic_size_t turn; /* the span whose text may be written */
};

static bool write_in_turn(struct span_writer *writer, size_t job, struct buffer *text)
{
	struct output *output = writer->output;

	pthread_mutex_lock(&writer->lock);
	while (writer->turn != job)
		pthread_cond_wait(&writer->turn_has_passed, &writer->lock);
	pthread_mutex_unlock(&writer->lock);

	struct output own = { *text, output->descriptor, output->error, output->before_write };
	output_flush(&own);
	output->error = own.error;
	text->size = 0;
	return !own.error;
}

static bool write_span(void *context, unsigned worker, size_t job)
{
	struct span_writer *writer = context;
	const struct span_format *format = writer->format;
	const struct chunk_range *span = &writer->spans.items[job];
	struct buffer text =
		writer->texts[worker]; /* a copy, to keep off the other workers' cache lines */
	struct cursor *cursor = cursor_open(writer->view, span, 1);
	bool is_wanted = true;
	struct batch batch;

	if (job == 0 || span[-1].task != span->task)
		format->begin_task(format->context, &text, span->task);
	while (cursor && is_wanted && cursor_read(cursor, &batch)) {
		format->put_events(format->context, &text, &batch);
		if (text.size >= (writer->turn == job ? WRITE_SIZE : MAX_HELD))
			is_wanted = write_in_turn(writer, job, &text);
	}
	text.failed |= cursor_has_failed(cursor);
	is_wanted = write_in_turn(writer, job, &text);
	cursor_close(cursor);
	writer->texts[worker] = text;

	pthread_mutex_lock(&writer->lock);
	writer->turn++;
	pthread_cond_broadcast(&writer->turn_has_passed);
	pthread_mutex_unlock(&writer->lock);
	return is_wanted;
}

int write_spans(struct output *output, const struct view *view, const struct span_format *format,
                struct error *error)
{
	struct span_writer writer = { .output = output,
		                      .view = view,
		                      .format = format,
		                      .lock = PTHREAD_MUTEX_INITIALIZER,
		                      .turn_has_passed = PTHREAD_COND_INITIALIZER };
	bool has_spans = view_spans(view, 1, &writer.spans);

	if (has_spans && output_flush(output))
		run_in_parallel(writer.spans.count, write_span, &writer);
	for (size_t i = 0; i < MAX_WORKERS; i++)
		buffer_free(&writer.texts[i]);
	free(writer.spans.items);
	return has_spans ? 0 : fail_memory(error);
}
