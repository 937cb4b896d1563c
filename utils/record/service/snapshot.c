#include <inttypes.h>

#include "record/recorder.h"

enum {
	MAX_ANNOUNCED = 10
};

void take_snapshot(struct recorder *recorder)
{
	const struct store_settings *store = &recorder->settings->store;
	uint64_t now = clock_now(&recorder->clock);

	events_collect(recorder);
	FOR_EACH(task, &recorder->tasks)
		drain_task(*task, now);
	recorder->wants_snapshot = false;
	write_hook_cost(recorder);
	trace_writer_begin_snapshot(recorder->trace);
	FOR_EACH(entry, &recorder->tasks) {
		struct nest *nest = &(*entry)->nest;

		if (!nest->space)
			continue;
		store_kernel_events_so_far(*entry, now);
		/* A thread that has long been blocked gets a chunk with the calls that it is in. */
		nest->time = MAX(nest->time, now);
		write_pause(&nest->record_filter.writer, nest->time, nest->time);
		task_writer_flush(&nest->record_filter.writer);
		flush_off_cpu(*entry);
	}
	trace_writer_end_snapshot(recorder->trace);

	uint64_t count = ++recorder->repatch_state.snapshot_count;
	if (store->flight_size && count <= MAX_ANNOUNCED)
		recorder_tell(recorder, "snapshot %" PRIu64 " is in %s%s", count,
		              store->host ? store->host : store->directory,
		              count == MAX_ANNOUNCED ? "; later ones go there unannounced" : "");
}
