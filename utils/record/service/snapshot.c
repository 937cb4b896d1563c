#include "record/service/snapshot.h"

#include <inttypes.h>

#include "consume/drain.h"
#include "consume/kernel_events.h"
#include "kernel/collect.h"
#include "record/events/samples.h"
#include "record/hook_cost.h"
#include "record/jit/jit.h"
#include "record/recorder.h"

enum {
	MAX_ANNOUNCED = 10
};

void take_snapshot(struct recorder *recorder)
{
	const struct store_settings *store = &recorder->settings->store;
	uint64_t now = clock_now(&recorder->clock);

	kernel_collect(&recorder->kernel);
	collect_samples(recorder, now);
	FOR_EACH(task, &recorder->tasks.all)
		drain_ring(&(*task)->consumer, now);
	recorder->consumers.news.wants_snapshot = false;
	trace_writer_begin_snapshot(recorder->trace);
	FOR_EACH(entry, &recorder->tasks.all) {
		struct nest *nest = &(*entry)->consumer.nest;

		if (!nest->space)
			continue;
		store_kernel_events_so_far(&(*entry)->consumer, now);
		/* A thread that has long been blocked gets a chunk with the calls that it is in. */
		nest->time = MAX(nest->time, now);
		write_pause(&nest->record_filter.writer, nest->time, nest->time);
		task_writer_flush(&nest->record_filter.writer);
		flush_off_cpu(&(*entry)->consumer);
		store_waits(&(*entry)->consumer, now);
		flush_heap(&(*entry)->consumer.heap, recorder->trace, &(*entry)->consumer.record);
	}
	flush_samples(&recorder->samples, recorder->trace);
	jit_flush(recorder);
	store_edge_counts(recorder);
	write_hook_cost(recorder);
	trace_writer_end_snapshot(recorder->trace);

	uint64_t count = ++recorder->repatch_state.snapshot_count;
	if (store->flight_size && count <= MAX_ANNOUNCED)
		diagnostics_tell(&recorder->diagnostics, "snapshot %" PRIu64 " is in %s%s", count,
		                 store->host ? store->host : store->directory,
		                 count == MAX_ANNOUNCED ? "; later ones go there unannounced" : "");
}
