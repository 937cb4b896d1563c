#include "export/timeline/heap_curve.h"

#include "analysis/heap.h"

#define CURVE_NAME "heap (bytes)"

int write_heap_curve(struct view *view, const struct timeline_format *format, struct error *error)
{
	/* No function has this id. */
	static const struct name name = { CURVE_NAME, sizeof(CURVE_NAME) - 1, false, UINT32_MAX };
	const uint64_t first = trace_times(view_trace(view)).first;
	struct heap_profile profile;

	if (!trace_has_heap(view_trace(view)))
		return 0;

	const int status = heap_profile_read(view, &profile, error);
	FOR_EACH(point, &profile.curve)
		if (status == 0 && point->time >= first)
			format->add_track_event(
				format->context,
				&(struct track_event){
					.kind = TRACK_EVENT_COUNTER,
					.track.task = &view_task(view, point->task)->record,
					.time = point->time - first,
					.name = &name,
					.category = "heap",
					.event = &(struct event){ 0 },
					.count = (int64_t)point->bytes });
	heap_profile_free(&profile);
	return status;
}
