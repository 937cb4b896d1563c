/* Describes in sentences what is missing from a trace. */
#include <inttypes.h>

#include "base/units.h"
#include "read/trace.h"
#include "read/trace_private.h"

enum {
	LISTED_STRETCHES = 5,
};

static void put_time_range(struct buffer *text, uint64_t from, uint64_t to)
{
	buffer_put_text(text, "from ");
	put_timestamp(text, from);
	buffer_put_text(text, " to ");
	put_timestamp(text, to);
}

void put_coverage(struct buffer *text, const struct trace *trace)
{
	uint64_t from = trace->first_time;
	size_t count = 0;

	for (size_t i = 0; i <= trace->dropped.count; i++) {
		const struct dropped_stretch *next =
			i < trace->dropped.count ? &trace->dropped.items[i] : NULL;
		uint64_t to = next ? MIN(next->from, trace->last_time) : trace->last_time;

		if (from < to && count++ < LISTED_STRETCHES) {
			buffer_put_text(text, count > 1 ? ", " : "");
			put_time_range(text, from, to);
		}
		from = next ? MAX(from, next->to) : from;
	}
	if (count > LISTED_STRETCHES)
		buffer_printf(text, " and %zu more stretches", count - LISTED_STRETCHES);
	if (!count)
		buffer_put_text(text, "no stretch of time");
}

static void tell_of_gap(const struct trace *trace, const struct trace_task *task,
                        const struct chunk *damaged, uint64_t from, uint64_t to, loss_listener tell,
                        void *context)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (!damaged && trace_dropped_within(trace, from, to))
		return;
	if (damaged)
		buffer_printf(&text, "%s/%s is damaged at byte %" PRIu64 ": ", trace->path,
		              trace->files.items[damaged->file].name, damaged->offset);
	else
		buffer_printf(&text,
		              "a part of %s/" CALLS_FILE_PREFIX "* is missing: ", trace->path);
	buffer_printf(&text, "thread %d lost its calls ", task->record.tid);
	put_time_range(&text, from, to);
	tell(context, buffer_text(&text));
}

static void tell_of_gaps(const struct trace *trace, const struct trace_task *task,
                         loss_listener tell, void *context)
{
	uint64_t time = task->record.start;
	uint32_t expected = 0;

	FOR_EACH(chunk, &task->chunks) {
		if (chunk->header.sequence != expected)
			tell_of_gap(trace, task, NULL, time, chunk->header.first_time, tell,
			            context);
		if (chunk->is_damaged)
			tell_of_gap(trace, task, chunk, chunk->header.first_time,
			            chunk->header.last_time, tell, context);
		expected = chunk->header.sequence + 1;
		time = chunk->header.last_time;
	}
	if (expected < task->record.chunk_count && !trace->is_being_recorded)
		tell_of_gap(trace, task, NULL, time, task->record.end, tell, context);
}

static void tell_of_coverage(const struct trace *trace, loss_listener tell, void *context)
{
	AUTO_BUFFER struct buffer text = { 0 };

	buffer_printf(&text, "%s covers only a part of the run, because of %s: ", trace->path,
	              trace->dropped.items[0].reason);
	put_coverage(&text, trace);
	tell(context, buffer_text(&text));
}

static void tell_of_missing_end(const struct trace *trace, loss_listener tell, void *context)
{
	AUTO_BUFFER struct buffer text = { 0 };

	buffer_printf(
		&text,
		trace->is_being_recorded
			? "%s is still being recorded, and so is incomplete. Calls after "
			: "%s is incomplete: its recorder was killed, lost its connection, or "
			  "ran out of disk. Calls after ",
		trace->path);
	put_timestamp(&text, trace->last_time);
	buffer_put_text(&text, " are missing, and other threads' may end sooner");
	tell(context, buffer_text(&text));
}

void trace_report_losses(const struct trace *trace, loss_listener tell, void *context)
{
	FOR_EACH(warning, &trace->warnings)
		tell(context, *warning);
	FOR_EACH(task, &trace->tasks)
		tell_of_gaps(trace, task, tell, context);
	if (trace->dropped.count)
		tell_of_coverage(trace, tell, context);
	if (!trace->is_complete)
		tell_of_missing_end(trace, tell, context);
}
