#include "analysis/deadlocks.h"

static struct deadlock_link link_of(const struct waker_index *index, uint32_t task)
{
	const wait_list *waits = &index->table.by_task.items[task];
	struct deadlock_link link = { task, NO_TASK,
		                      .wait = waits->count ? &ARRAY_LAST(waits) : NULL };

	if (link.wait && (link.wait->flags & WAIT_UNFINISHED)) {
		const struct waker waker = find_waker(index, task, link.wait);

		link.next_task = is_thread(&waker) ? waker.task : NO_TASK;
	}
	return link;
}

static bool add_cycle(const struct waker_index *index, uint32_t first, deadlock_links *links)
{
	uint32_t task = first;

	do {
		struct deadlock_link link = link_of(index, task);

		link.is_first = task == first;
		link.is_last = (task = link.next_task) == first;
		if (!ARRAY_PUSH(links, link))
			return false;
	} while (task != first);
	return true;
}

/* A thread waits for at most one other. A walk that meets its own trail has found a new cycle. */
bool find_deadlocks(const struct waker_index *index, deadlock_links *links)
{
	const size_t count = index->table.by_task.count;
	AUTO_FREE uint32_t *walks = calloc(count + 1, sizeof(*walks));

	for (uint32_t start = 0; walks && start < count; start++) {
		uint32_t task = start;

		for (; task != NO_TASK && !walks[task]; task = link_of(index, task).next_task)
			walks[task] = start + 1;
		if (task != NO_TASK && walks[task] == start + 1 && !add_cycle(index, task, links))
			return false;
	}
	return walks != NULL;
}
