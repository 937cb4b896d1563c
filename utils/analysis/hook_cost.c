/*
 * A call's total time holds the hooks of all calls below it. So a thread is read from its start and
 * unfiltered, and the filters are applied here, afterwards.
 */
#include "analysis/hook_cost.h"

#include "base/parallel.h"
#include "read/call_filter.h"

enum {
	FRACTION_BITS = 8, /* costs are counted in such parts of a nanosecond */
	MAX_DEBT = 64 << FRACTION_BITS,
	DEBT_SLOTS = 4096,
};

struct level {
	uint64_t start;
	uint64_t owed;    /* for its callees' hooks, by its self time */
	uint64_t removed; /* from its callees' total times, in nanoseconds */
};

typedef ARRAY(struct level) level_list;

/* Of one thread. */
struct compensator {
	uint32_t task;
	struct call_filter *call_filter;
	ARRAY(level_list) stacks;
	struct map stack_positions; /* by id, plus 1 */
	event_list events, passed;

	/*
	 * By function: what a call was too short to pay, which the next one does. The clock is
	 * about as coarse as the cost is large, so only stopping at 0 would leave much of it in.
	 */
	uint16_t debts[DEBT_SLOTS];
};

struct compensation {
	const struct view *view;
	uint64_t inside, outside;
	batch_taker take;
	void *context;
	struct compensator *workers[MAX_WORKERS];
};

static void compensator_free(struct compensator *compensator)
{
	if (!compensator)
		return;
	FOR_EACH(levels, &compensator->stacks)
		free(levels->items);
	free(compensator->stacks.items);
	map_free(&compensator->stack_positions);
	free(compensator->events.items);
	free(compensator->passed.items);
	call_filter_free(compensator->call_filter);
	free(compensator);
}

static struct compensator *compensator_for(struct compensation *compensation, unsigned worker,
                                           uint32_t task)
{
	struct compensator **place = &compensation->workers[worker];

	if (*place && (*place)->task == task)
		return *place;
	compensator_free(*place);
	if (!(*place = calloc(1, sizeof(**place))))
		return NULL;
	(*place)->task = task;
	if (view_traits(compensation->view).is_filtered &&
	    !((*place)->call_filter = call_filter_create(compensation->view)))
		return NULL;
	return *place;
}

static level_list *stack_with_id(struct compensator *compensator, uint32_t id)
{
	uint64_t position = map_get(&compensator->stack_positions, id);

	if (!position) {
		position = compensator->stacks.count + 1;
		if (!ARRAY_EXTEND(&compensator->stacks, position) ||
		    !map_set(&compensator->stack_positions, id, position))
			return NULL;
	}
	return &compensator->stacks.items[position - 1];
}

static void compensate_exit(const struct compensation *compensation, uint16_t *debt,
                            struct level *level, struct event *exit)
{
	bool is_hooked = has_trait(view_function(compensation->view, exit->function), TRAIT_HOOKED);
	uint64_t removed = 0;

	if (is_hooked) {
		uint64_t due = compensation->inside + level->owed + *debt;

		removed = MIN(due >> FRACTION_BITS, exit->self);
		*debt = (uint16_t)MIN(due - (removed << FRACTION_BITS), MAX_DEBT);
	}
	exit->self -= removed;
	removed = MIN(removed + level->removed, exit->total);
	exit->total -= removed;
	if (exit->depth) {
		level[-1].removed += removed;
		level[-1].owed += is_hooked ? compensation->outside : 0;
	}
}

static bool compensate_events(const struct compensation *compensation,
                              struct compensator *compensator)
{
	level_list *levels = NULL;

	FOR_EACH(event, &compensator->events) {
		if (!levels || event->stack != event[-1].stack)
			levels = stack_with_id(compensator, event->stack);
		if (!levels || !ARRAY_EXTEND(levels, (size_t)event->depth + 1))
			return false;

		struct level *level = &levels->items[event->depth];
		if (event->kind == EVENT_ENTRY &&
		    (!(event->flags & EVENT_REOPENED) || level->start != event->start))
			*level = (struct level){ .start = event->start };
		if (event->kind != EVENT_EXIT || (event->flags & EVENT_SUSPENDED))
			continue;
		compensate_exit(compensation, &compensator->debts[event->function % DEBT_SLOTS],
		                level, event);
		if (event->stack && !event->depth) {
			free(levels->items);
			*levels = (level_list){ 0 };
		}
	}
	return true;
}

static bool take_unfiltered(void *context, unsigned worker, const struct batch *batch)
{
	struct compensation *compensation = context;
	struct compensator *compensator = compensator_for(compensation, worker, batch->begin->task);
	size_t count = (size_t)(batch->end - batch->begin);

	if (!compensator || !ARRAY_RESERVE(&compensator->events, count))
		return false;
	memcpy(compensator->events.items, batch->begin, count * sizeof(*batch->begin));
	compensator->events.count = count;
	if (!compensate_events(compensation, compensator) ||
	    (compensator->call_filter &&
	     !call_filter_pass(compensator->call_filter, &compensator->events,
	                       &compensator->passed)))
		return false;

	const event_list *shown =
		compensator->call_filter ? &compensator->passed : &compensator->events;
	return !shown->count ||
	       compensation->take(compensation->context, worker,
	                          &(struct batch){ shown->items, shown->items + shown->count });
}

int read_compensated(const struct view *view, batch_taker take, void *context, struct error *error)
{
	if (trace_counts(view_trace(view)).untimed)
		return read_in_parallel(view, take, context, error);

	AUTO_FREE struct view *unfiltered = view_variant(view, VIEW_BEFORE_FILTERS);
	const struct call_cost cost = trace_run(view_trace(view))->hook_cost;

	if (!trace_run(view_trace(view))->has_hook_cost)
		return fail(error,
		            "--compensate: %s does not say what its hooks cost, since it is from "
		            "uftrace or an earlier tracery; record it again",
		            trace_path(view_trace(view)));

	struct compensation compensation = {
		.view = view,
		.inside = (uint64_t)(cost.inside * (1 << FRACTION_BITS)),
		.outside = (uint64_t)(cost.outside * (1 << FRACTION_BITS)),
		.take = take,
		.context = context,
	};
	if (!unfiltered)
		return fail_memory(error);

	int result = read_in_parallel(unfiltered, take_unfiltered, &compensation, error);
	for (size_t worker = 0; worker < MAX_WORKERS; worker++)
		compensator_free(compensation.workers[worker]);
	return result;
}
