#include "kernel/collect.h"

#include <stdio.h>

struct collection {
	struct kernel *kernel;
	/* Adjusts the kernel's times to those of the calls, which use the cycle counter. */
	int64_t skew;
	bool has_skew;
};

/* Returns true if a time off the CPU has ended, and no lost record can have split it in two. */
static bool take_switch(const struct perf *perf, struct kernel_queue *kernel_queue,
                        const struct perf_record *record, struct kernel_event *kernel_event)
{
	struct kernel_event off = kernel_queue->off;

	kernel_queue->off = (struct kernel_event){ 0 };
	if (record->misc & PERF_RECORD_MISC_SWITCH_OUT) {
		kernel_queue->off = *kernel_event;
		kernel_queue->off.kind = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT
		                                 ? KERNEL_PREEMPTED
		                                 : KERNEL_BLOCKED;
		kernel_queue->off.place = kernel_queue->place;
		return false;
	}
	off.end = MAX(kernel_event->end, off.start);
	off.cpu = record->cpu;
	*kernel_event = off;
	return off.start && (off.end <= perf->lost_from || off.start > perf->lost_until);
}

/* Returns the thread that a record is about, which need not be the one that was running. */
static pid_t take_subject(const struct perf_record *record, struct bytes *body)
{
	if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT)
		bytes_take(body, 2 * sizeof(pid_t));
	else if (record->type == PERF_RECORD_COMM)
		bytes_take(body, sizeof(pid_t));
	else
		return record->tid;
	return (pid_t)bytes_fixed(body, sizeof(pid_t));
}

static bool make_kernel_event(struct kernel *kernel, struct kernel_queue *kernel_queue,
                              const struct perf_record *record, struct kernel_event *kernel_event)
{
	struct bytes body = record->body;

	switch (record->type) {
	case PERF_RECORD_SWITCH:
		return take_switch(&kernel->perf, kernel_queue, record, kernel_event);
	case PERF_RECORD_SAMPLE:
		return take_sample(kernel, kernel_queue, body, kernel_event);
	case RECORD_FUNCTION_ENTRY:
	case RECORD_FUNCTION_EXIT:
		return take_function_record(kernel, kernel_queue, record, kernel_event);
	case PERF_RECORD_COMM:
		kernel_event->kind = KERNEL_NAME;
		const char *name = bytes_string(&body);
		if (!kernel_event_keep(kernel_event, name, strlen(name)))
			kernel->diagnostics->is_out_of_memory = true;
		return true;
	default:
		kernel_event->kind = record->type == PERF_RECORD_FORK ? KERNEL_NEW : KERNEL_EXIT;
		return record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT;
	}
}

static bool queue_record(struct kernel *kernel, struct kernel_queue *kernel_queue,
                         const struct perf_record *record)
{
	struct kernel_event kernel_event = { .start = record->time,
		                             .end = record->time,
		                             .cpu_before = record->cpu };

	return !make_kernel_event(kernel, kernel_queue, record, &kernel_event) ||
	       kernel_queue_add(&kernel->queues, kernel_queue, kernel_event);
}

static bool defer_record(struct kernel_queue *kernel_queue, const struct perf_record *record)
{
	buffer_put(&kernel_queue->deferred, record, sizeof(*record));
	buffer_put(&kernel_queue->deferred, record->body.next, bytes_left(&record->body));
	return !kernel_queue->deferred.failed;
}

static bool note_rename(struct kernel *kernel, pid_t tid, struct perf_record record)
{
	struct rename rename = { record.pid, tid, record.time, "" };

	snprintf(rename.name, sizeof(rename.name), "%s", bytes_string(&record.body));
	return (record.misc & PERF_RECORD_MISC_COMM_EXEC) || ARRAY_PUSH(&kernel->renames, rename);
}

static void take_record(struct collection *collection, const struct perf_record *given)
{
	struct kernel *kernel = collection->kernel;
	struct perf_record record = *given;
	pid_t tid = take_subject(given, &record.body);
	struct kernel_queue *kernel_queue = kernel_queue_of(&kernel->queues, tid);

	if (!collection->has_skew)
		*collection = (struct collection){ kernel, clock_skew(kernel->clock), true };
	record.time += (uint64_t)collection->skew;
	if (record.type == PERF_RECORD_COMM && !note_rename(kernel, tid, record))
		kernel->diagnostics->is_out_of_memory = true;
	if (!kernel_queue || !(kernel_queue->is_held ? defer_record(kernel_queue, &record)
	                                             : queue_record(kernel, kernel_queue, &record)))
		kernel->diagnostics->is_out_of_memory = true;
}

static void take_function_records(struct collection *collection, uint64_t until)
{
	for (const struct perf_record *record;
	     (record = function_graph_next(&collection->kernel->graph, until));)
		take_record(collection, record);
}

static void take_in_order(void *collection, const struct perf_record *record)
{
	take_function_records(collection, record->time);
	take_record(collection, record);
}

void kernel_collect(struct kernel *kernel)
{
	struct collection collection = { .kernel = kernel };

	if (!kernel->perf.buffers.count)
		return;

	const uint64_t now = clock_now(kernel->clock);
	if (!function_graph_read(&kernel->graph))
		kernel->diagnostics->is_out_of_memory = true;
	perf_collect(&kernel->perf, now, take_in_order, &collection);
	take_function_records(&collection, now);
}

void kernel_collect_and_hold(struct kernel *kernel, struct kernel_queue *kernel_queue)
{
	if (!kernel_queue)
		return;

	HOLD(&kernel->lock);
	kernel_collect(kernel);
	kernel_queue->is_held = true;
}

void kernel_release(struct kernel *kernel, struct kernel_queue *kernel_queue)
{
	if (!kernel_queue)
		return;

	HOLD(&kernel->lock);
	struct buffer *deferred = &kernel_queue->deferred;
	struct bytes rest = bytes_of(deferred->data, deferred->failed ? 0 : deferred->size);

	for (struct perf_record record; bytes_left(&rest);) {
		memcpy(&record, bytes_take(&rest, sizeof(record)).next, sizeof(record));
		record.body = bytes_take(&rest, bytes_left(&record.body));
		if (!queue_record(kernel, kernel_queue, &record))
			kernel->diagnostics->is_out_of_memory = true;
	}
	buffer_free(deferred);
	kernel_queue->is_held = false;
}
