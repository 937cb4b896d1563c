/* The tasks and chunks that a view's --tid and time range leave to be read. */
#include "read/view.h"

bool view_shows_task(const struct view *view, const struct trace_task *task)
{
	for (size_t i = 0; i < view->settings.tid_count; i++)
		if (view->settings.tids[i] == task->record.tid)
			return true;
	return view->settings.tid_count == 0;
}

/* Each chunk starts at the time where the one before it ends, so no open call is missed. */
struct chunk_range view_span_of(const struct view *view, uint32_t task)
{
	const struct trace_task *record = &view->trace->tasks.items[task];
	uint64_t from = view->settings.from,
		 to = view->settings.to ? view->settings.to : UINT64_MAX;
	size_t first = PARTITION_POINT(chunk, &record->chunks, chunk->header.last_time < from);
	size_t end = PARTITION_POINT(chunk, &record->chunks, chunk->header.first_time <= to);

	if (first >= end || !view_shows_task(view, record))
		return (struct chunk_range){ task, 0, 0 };
	return (struct chunk_range){ task, view->can_seek ? (uint32_t)first : 0, (uint32_t)end };
}
