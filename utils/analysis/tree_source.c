#include "analysis/tree_source.h"

#include "base/parallel.h"

struct focus_worker {
	_Alignas(64) event_list events;
	bool is_within;
	uint32_t depth; /* of the outermost call */
};

struct focus {
	const struct tree_source *source;
	batch_taker take;
	void *context;
	struct focus_worker workers[MAX_WORKERS];
};

static bool take_focused(void *context, unsigned worker_index, const struct batch *batch)
{
	struct focus *focus = context;
	struct focus_worker *worker = &focus->workers[worker_index];

	if (!ARRAY_RESERVE(&worker->events, (size_t)(batch->end - batch->begin)))
		return false;

	struct event *next = worker->events.items;
	for (const struct event *event = batch->begin; event < batch->end; event++) {
		if (event->kind == EVENT_GAP)
			continue;
		if (!worker->is_within) {
			if (group_of(focus->source->grouping, event->function) !=
			    focus->source->part.function)
				continue;
			worker->depth = event->depth;
		}
		worker->is_within = event->kind == EVENT_ENTRY || event->depth > worker->depth;
		*next = *event;
		next++->depth -= worker->depth;
	}
	return next == worker->events.items ||
	       focus->take(focus->context, worker_index,
	                   &(struct batch){ worker->events.items, next });
}

int tree_source_read(const struct tree_source *source, batch_taker take, void *context,
                     struct error *error)
{
	struct focus focus = { .source = source, .take = take, .context = context };
	bool is_focused = source->part.function != ALL_FUNCTIONS && !source->part.is_inverted;
	int result = (source->request->compensates ? read_compensated : read_in_parallel)(
		source->grouping->view, is_focused ? take_focused : take,
		is_focused ? &focus : context, error);

	for (size_t i = 0; i < MAX_WORKERS; i++)
		free(focus.workers[i].events.items);
	return result;
}
