#include "kernel/kernel_queue.h"

enum {
	QUEUES_BETWEEN_SWEEPS = 1024
};

void empty_kernel_queue(struct kernel_queue *kernel_queue)
{
	while (kernel_events_left(kernel_queue))
		skip_kernel_event(kernel_queue);
	free(kernel_queue->kernel_events.items);
	free(kernel_queue->unwritten.items);
	*kernel_queue = (struct kernel_queue){ kernel_queue->tid, .off = kernel_queue->off,
		                               .is_stray = kernel_queue->is_stray };
}

void kernel_queues_free(struct kernel_queues *kernel_queues)
{
	FOR_EACH(kernel_queue, &kernel_queues->all) {
		empty_kernel_queue(*kernel_queue);
		free(*kernel_queue);
	}
	free(kernel_queues->all.items);
	free(kernel_queues->strays.items);
	map_free(&kernel_queues->by_tid);
}

struct kernel_queue *kernel_queue_of(struct kernel_queues *kernel_queues, pid_t tid)
{
	uint64_t known = map_get(&kernel_queues->by_tid, (uint64_t)tid);

	if (known)
		return kernel_queues->all.items[known - 1];

	struct kernel_queue *kernel_queue = calloc(1, sizeof(*kernel_queue));
	if (!kernel_queue || !ARRAY_PUSH(&kernel_queues->all, kernel_queue)) {
		free(kernel_queue);
		return NULL;
	}
	kernel_queue->tid = tid;
	return map_set(&kernel_queues->by_tid, (uint64_t)tid, kernel_queues->all.count)
	               ? kernel_queue
	               : NULL;
}

bool kernel_queue_add(struct kernel_queues *kernel_queues, struct kernel_queue *kernel_queue,
                      struct kernel_event kernel_event)
{
	size_t left = kernel_events_left(kernel_queue);

	if (kernel_queue->first > left) {
		memmove(kernel_queue->kernel_events.items,
		        kernel_queue->kernel_events.items + kernel_queue->first,
		        left * sizeof(kernel_event));
		kernel_queue->kernel_events.count = left;
		kernel_queue->first = 0;
	}
	if (!kernel_queue->has_task && !kernel_queue->is_stray)
		kernel_queue->is_stray = ARRAY_PUSH(&kernel_queues->strays, kernel_queue);
	if (ARRAY_PUSH(&kernel_queue->kernel_events, kernel_event))
		return true;
	free(kernel_event.data);
	return false;
}

bool kernel_event_keep(struct kernel_event *kernel_event, const void *data, size_t size)
{
	if (!size)
		return true;
	kernel_event->data = malloc(size);
	if (!kernel_event->data)
		return false;
	memcpy(kernel_event->data, data, size);
	kernel_event->data_size = (uint32_t)size;
	return true;
}

void skip_kernel_event(struct kernel_queue *kernel_queue)
{
	free(kernel_queue->kernel_events.items[kernel_queue->first++].data);
}

/*
 * A thread that has just been created may still get a ring, so the event of its creation is kept.
 */
static void prune(struct kernel_queue *kernel_queue, uint64_t time)
{
	struct kernel_event birth = { 0 };

	for (; kernel_events_left(kernel_queue) && next_kernel_event_due(kernel_queue) < time;
	     skip_kernel_event(kernel_queue)) {
		const struct kernel_event *kernel_event = next_kernel_event(kernel_queue);

		if (kernel_event->kind == KERNEL_NEW || kernel_event->kind == KERNEL_EXIT)
			birth = *kernel_event;
	}
	if (birth.kind == KERNEL_NEW)
		kernel_queue->kernel_events.items[--kernel_queue->first] = birth;
	if (!kernel_events_left(kernel_queue))
		empty_kernel_queue(kernel_queue);
}

/* Frees the queues that hold nothing, such as those of dead threads. */
static void sweep(struct kernel_queues *kernel_queues)
{
	size_t kept = 0;

	map_free(&kernel_queues->by_tid);
	FOR_EACH(entry, &kernel_queues->all) {
		struct kernel_queue *kernel_queue = *entry;

		if (kernel_queue->has_task || kernel_queue->is_stray || kernel_queue->off.start ||
		    kernel_events_left(kernel_queue)) {
			kernel_queues->all.items[kept++] = kernel_queue;
			map_set(&kernel_queues->by_tid, (uint64_t)kernel_queue->tid, kept);
		} else {
			empty_kernel_queue(kernel_queue);
			free(kernel_queue);
		}
	}
	kernel_queues->all.count = kernel_queues->count_at_sweep = kept;
}

void kernel_queues_prune(struct kernel_queues *kernel_queues, uint64_t time)
{
	size_t kept = 0;

	FOR_EACH(entry, &kernel_queues->strays) {
		struct kernel_queue *kernel_queue = *entry;

		if (!kernel_queue->has_task)
			prune(kernel_queue, time);
		kernel_queue->is_stray =
			!kernel_queue->has_task && kernel_events_left(kernel_queue) &&
			ARRAY_LAST(&kernel_queue->kernel_events).kind != KERNEL_NEW;
		if (kernel_queue->is_stray)
			kernel_queues->strays.items[kept++] = kernel_queue;
	}
	kernel_queues->strays.count = kept;
	if (kernel_queues->all.count > 2 * kernel_queues->count_at_sweep + QUEUES_BETWEEN_SWEEPS)
		sweep(kernel_queues);
}
