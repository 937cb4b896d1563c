/*
 * The survey is the first pass over the records, with one file for each core at a time. It finds
 * every function, and divides the records into chunks.
 */
#include <errno.h>
#include <inttypes.h>

#include "base/parallel.h"
#include "read/uftrace/reader.h"

enum {
	STEPS_PER_CHUNK = 1 << 17,
	STEPS_PER_OPEN_CALL =
		64, /* so that the bookmarks of a deep stack stay small beside the file */
};

struct survey {
	struct uftrace_data *data;
	struct progress *progress;
};

static bool add_chunk(struct trace_task *task, struct segment *segment,
                      struct uftrace_reader *reader, event_list *events, struct progress *progress)
{
	const struct bookmark *place = &reader->place;
	uint64_t steps_before = reader->steps_left;
	struct chunk chunk = { .header = { .sequence = (uint32_t)task->chunks.count,
		                           .first_time = place->time },
		               .offset = place->offset };

	if (!ARRAY_EXTEND(&segment->bookmarks, task->chunks.count + 1) ||
	    !copy_bookmark(&ARRAY_LAST(&segment->bookmarks), place))
		return false;
	reader->call_count = 0;
	do {
		if (!reader_read(reader, events, progress))
			return false;
		if (!chunk.header.first_time && events->count)
			chunk.header.first_time = events->items[0].time;
	} while (!reader->has_finished &&
	         steps_before - reader->steps_left <
	                 MAX(STEPS_PER_CHUNK, place->frames.count * STEPS_PER_OPEN_CALL));
	chunk.header.size = (uint32_t)(place->offset - chunk.offset);
	chunk.header.op_count = (uint32_t)(steps_before - reader->steps_left);
	chunk.header.call_count = (uint32_t)reader->call_count;
	chunk.header.last_time = place->time;
	return !place->time || ARRAY_PUSH(&task->chunks, chunk);
}

static void forget_chunks(struct trace_task *task, struct segment *segment)
{
	FOR_EACH(bookmark, &segment->bookmarks)
		free(bookmark->frames.items);
	segment->bookmarks.count = task->chunks.count = 0;
}

static bool survey_segment(const struct survey *survey, struct segment *segment, uint64_t offset,
                           uint64_t file_size)
{
	struct trace_task *task = &survey->data->trace->tasks.items[segment->task];
	struct uftrace_reader *reader = reader_create(
		survey->data, segment, &(struct bookmark){ .offset = offset }, file_size);
	bool is_again = segment->inherited.count, is_fine = true;
	event_list events = { 0 };

	if (!reader)
		return false;
	forget_chunks(task, segment);
	reader->is_surveying = true;
	while (is_fine && !reader->has_finished)
		is_fine = add_chunk(task, segment, reader, &events,
		                    is_again ? NULL : survey->progress);
	segment->end_offset = reader->end_offset;
	segment->losses = reader->losses;
	while (is_fine && !is_again && reader->unentered.count)
		is_fine = ARRAY_PUSH(&segment->inherited,
		                     reader->unentered.items[--reader->unentered.count]);
	free(events.items);
	reader_free(reader);
	return is_fine;
}

static uint64_t size_of_records(const struct uftrace_data *data, int32_t tid, int *error_number)
{
	uint64_t size;
	AUTO_CLOSE int descriptor = open_records(data, tid, &size);

	*error_number = descriptor < 0 && errno != ENOENT ? errno : 0;
	return size;
}

static bool survey_file(void *context, unsigned worker, size_t job)
{
	const struct survey *survey = context;
	struct segment *segment = survey->data->segments.items[job];

	(void)worker;
	if (!segment->is_first)
		return true;

	uint64_t size = segment->end_offset;

	/*
	 * The calls that a task inherited show only when it returns from them, so such a task is
	 * read a second time.
	 */
	for (uint64_t offset = 0; segment; offset = segment->end_offset, segment = segment->next)
		if (!survey_segment(survey, segment, offset, size) ||
		    (segment->inherited.count && !survey_segment(survey, segment, offset, size)))
			return false;
	return true;
}

static bool warn_of_losses(struct trace *trace, const struct segment *segment)
{
	const struct losses *losses = &segment->losses;

	return (!losses->records ||
	        trace_warn(trace, "uftrace lost %" PRIu64 " records of thread %d", losses->records,
	                   segment->tid)) &&
	       (!losses->bytes ||
	        trace_warn(trace,
	                   "%s/%d.dat is damaged or cut short: the calls in %" PRIu64
	                   " of its bytes are missing",
	                   trace->path, segment->tid, losses->bytes)) &&
	       (!losses->payloads ||
	        trace_warn(trace,
	                   "%s/%d.dat: the values of %" PRIu64
	                   " records do not fit what the recording says of them, and are left out",
	                   trace->path, segment->tid, losses->payloads));
}

static void note_times(struct trace *trace, struct trace_task *task)
{
	task->has_ended = true;
	task->record.end = task->record.start;
	if (!task->chunks.count)
		return;
	task->record.start = task->chunks.items[0].header.first_time;
	task->record.end = ARRAY_LAST(&task->chunks).header.last_time;
	trace->first_time = MIN(trace->first_time, task->record.start);
	trace->last_time = MAX(trace->last_time, task->record.end);
}

bool survey_tasks(struct uftrace_data *data, struct progress *progress)
{
	struct survey survey = { data, progress };
	struct trace *trace = data->trace;
	uint64_t total = 0;

	FOR_EACH(place, &data->segments) {
		struct segment *segment = *place;
		int error_number = 0;

		if (segment->is_first)
			total += segment->end_offset =
				size_of_records(data, segment->tid, &error_number);
		if (error_number && !trace_warn(trace, "cannot read %s/%d.dat: %s", trace->path,
		                                segment->tid, strerror(error_number)))
			return false;
	}
	progress_begin(survey.progress, total);
	if (!run_in_parallel(data->segments.count, survey_file, &survey))
		return false;
	FOR_EACH(segment, &data->segments) {
		note_times(trace, &trace->tasks.items[(*segment)->task]);
		if (!warn_of_losses(trace, *segment))
			return false;
	}
	return true;
}
