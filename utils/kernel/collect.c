#include "kernel/collect.h"

#include <stdio.h>

#include "base/text.h"

struct collection {
	struct kernel *kernel;
	int64_t skew; /* the calls' times come from the cycle counter, and the kernel's must fit
	                 them */
	bool has_skew;
};

/* Returns whether a time off the CPU has ended, and is sure to have been just one. */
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
		return false;
	}
	off.end = MAX(kernel_event->end, off.start);
	off.cpu = record->cpu;
	*kernel_event = off;
	return off.start && (off.end <= perf->lost_from || off.start > perf->lost_until);
}

static char *name_as_data(const char *name)
{
	AUTO_BUFFER struct buffer text = { 0 };

	buffer_put_text(&text, "comm=\"");
	put_quoted(&text, name, strlen(name), '"');
	buffer_put_byte(&text, '"');
	return buffer_take_text(&text);
}

/* The thread that a record is about need not be the one that ran. */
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
                              const struct perf_record *record, struct bytes body,
                              struct kernel_event *kernel_event)
{
	switch (record->type) {
	case PERF_RECORD_SWITCH:
		return take_switch(&kernel->perf, kernel_queue, record, kernel_event);
	case PERF_RECORD_SAMPLE:
		return take_sample(kernel, kernel_queue, body, kernel_event);
	case PERF_RECORD_COMM:
		kernel_event->kind = KERNEL_NAME;
		snprintf(kernel_queue->name, sizeof(kernel_queue->name), "%s", bytes_string(&body));
		kernel_event->text = name_as_data(kernel_queue->name);
		if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
			kernel_queue->name[0] = '\0';
		return true;
	default:
		kernel_event->kind = record->type == PERF_RECORD_FORK ? KERNEL_NEW : KERNEL_EXIT;
		return record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT;
	}
}

static void take_record(void *context, const struct perf_record *record)
{
	struct collection *collection = context;
	struct kernel *kernel = collection->kernel;
	struct kernel_queues *kernel_queues = &kernel->queues;
	struct bytes body = record->body;
	struct kernel_queue *kernel_queue =
		kernel_queue_of(kernel_queues, take_subject(record, &body));

	if (!collection->has_skew)
		*collection = (struct collection){ kernel, clock_skew(kernel->clock), true };

	uint64_t time = record->time + (uint64_t)collection->skew;
	struct kernel_event kernel_event = { .start = time,
		                             .end = time,
		                             .cpu_before = record->cpu };
	kernel->diagnostics->is_out_of_memory |=
		!kernel_queue ||
		(make_kernel_event(kernel, kernel_queue, record, body, &kernel_event) &&
	         !kernel_queue_add(kernel_queues, kernel_queue, kernel_event));
}

void kernel_collect(struct kernel *kernel)
{
	if (kernel->perf.buffers.count)
		perf_collect(&kernel->perf, clock_now(kernel->clock), take_record,
		             &(struct collection){ .kernel = kernel });
}
