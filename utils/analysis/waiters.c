#include "analysis/waiters.h"

#include "base/parallel.h"
#include "read/cursor.h"

struct search {
	struct view *view;
	struct worker {
		_Alignas(64) ARRAY(uint32_t) functions; /* of the open calls */
		struct map times;                       /* by caller and function */
	} workers[MAX_WORKERS];
};

static bool add_time(struct map *times, uint64_t key, uint64_t time)
{
	return !time || map_set(times, key, map_get(times, key) + time);
}

static uint64_t key_of_wait(struct view *view, const uint32_t *functions, size_t depth)
{
	while (depth && view_function(view, functions[depth - 1])->kind == KIND_SYSTEM_CALL)
		depth--;
	if (!depth)
		return 0;

	uint64_t key = namesake_of(view_names(view), functions[depth - 1]);
	if (depth > 1 && view_function(view, functions[depth - 1])->kind == KIND_LIBRARY_CALL)
		key |= (uint64_t)namesake_of(view_names(view), functions[depth - 2]) << 32;
	return key;
}

static bool take_batch(void *context, unsigned worker_index, const struct batch *batch)
{
	struct search *search = context;
	struct worker *worker = &search->workers[worker_index];
	const struct trace_function *functions = trace_functions(view_trace(search->view))->items;

	for (const struct event *event = batch->begin; event < batch->end; event++) {
		if (!ARRAY_EXTEND(&worker->functions, (size_t)event->depth + 1))
			return false;
		worker->functions.items[event->depth] = event->function;
		if (UNLIKELY(functions[event->function].kind == KIND_BLOCKED) &&
		    ends_a_call(event) &&
		    !add_time(&worker->times,
		              key_of_wait(search->view, worker->functions.items, event->depth),
		              event->total))
			return false;
	}
	return true;
}

static int longest_first(const void *left, const void *right)
{
	return COMPARE(((const struct waiter *)right)->time, ((const struct waiter *)left)->time);
}

int find_waiters(struct view *view, waiter_list *waiters, struct error *error)
{
	struct search search = { .view = view };
	struct map sums = { 0 };
	int status = read_in_parallel(view, take_batch, &search, error);
	bool is_fine = true;

	for (struct worker *worker = search.workers; worker < search.workers + MAX_WORKERS;
	     worker++) {
		for (size_t i = 0; i < worker->times.capacity; i++)
			is_fine &= add_time(&sums, worker->times.slots[i].key,
			                    worker->times.slots[i].value);
		free(worker->functions.items);
		map_free(&worker->times);
	}
	for (const struct map_slot *sum = sums.slots; sum && sum < sums.slots + sums.capacity;
	     sum++)
		is_fine &= !sum->value ||
		           ARRAY_PUSH(waiters,
		                      (struct waiter){ (uint32_t)sum->key,
		                                       (uint32_t)(sum->key >> 32), sum->value });
	map_free(&sums);
	ARRAY_SORT(waiters, longest_first);
	return is_fine ? status : fail_memory(error);
}
