#include "read/kind_filter.h"

#include "read/trace_private.h"

static uint64_t place_of(const struct event *event, uint32_t depth)
{
	return (uint64_t)event->stack << 32 | depth;
}

static uint64_t absorbed_at(const struct kind_filter *kind_filter, uint64_t place)
{
	uint64_t stored = map_get(&kind_filter->absorbed, place);

	return stored ? stored - 1 : 0;
}

static bool is_hidden(const struct kind_filter *kind_filter, const struct event *entry,
                      uint32_t depth)
{
	const struct trace_function *function =
		&kind_filter->trace->functions.items[entry->function];
	bool is_outside = !depth && !has_lost_callers(function);

	return kind_bit(function->kind) &
	       (kind_filter->hidden.anywhere | (is_outside ? kind_filter->hidden.outside : 0));
}

/*
 * The depth changes by at most one from event to event, so the search for depth 0 can skip ahead.
 */
static struct event *find_hidden_outside(const struct kind_filter *kind_filter,
                                         const event_list *events)
{
	size_t at = 0;

	while (at < events->count &&
	       (events->items[at].depth || !is_hidden(kind_filter, &events->items[at], 0)))
		at += MAX(events->items[at].depth, 2) - 1;
	return events->items + MIN(at, events->count);
}

static bool end_hidden_call(struct kind_filter *kind_filter, const struct event *exit)
{
	uint32_t depth = exit->depth - (uint32_t)--kind_filter->open.count;

	if (!depth || (exit->flags & EVENT_SUSPENDED))
		return true;

	uint64_t caller = place_of(exit, depth - 1);
	kind_filter->last_hidden = exit->time;
	return map_set(&kind_filter->absorbed, caller,
	               absorbed_at(kind_filter, caller) + exit->self + 1);
}

static bool add_absorbed(struct kind_filter *kind_filter, struct event *exit)
{
	uint64_t place = place_of(exit, exit->depth), time = absorbed_at(kind_filter, place);

	exit->self = MIN(exit->self + time, exit->total);
	return !time || (exit->flags & EVENT_SUSPENDED) ||
	       map_set(&kind_filter->absorbed, place, 1);
}

bool kind_filter_pass(struct kind_filter *kind_filter, event_list *events)
{
	if (!events->count)
		return true;

	struct event *kept = kind_filter->hidden.anywhere || kind_filter->open.count
	                             ? events->items
	                             : find_hidden_outside(kind_filter, events);
	const struct event *end = events->items + events->count;
	bool is_fine = true;

	for (const struct event *event = kept; event < end; event++) {
		uint32_t shift = (uint32_t)kind_filter->open.count;

		if (event->kind == EVENT_ENTRY &&
		    is_hidden(kind_filter, event, event->depth - shift)) {
			is_fine &= ARRAY_PUSH(&kind_filter->open, event->depth);
		} else if (shift && event->kind == EVENT_EXIT &&
		           event->depth == ARRAY_LAST(&kind_filter->open)) {
			is_fine &= end_hidden_call(kind_filter, event);
		} else {
			*kept = *event;
			kept->depth -= shift;
			if (UNLIKELY(kept->start <= kind_filter->last_hidden) &&
			    kept->kind == EVENT_EXIT)
				is_fine &= add_absorbed(kind_filter, kept);
			kept++;
		}
	}
	events->count = (size_t)(kept - events->items);
	return is_fine;
}

void kind_filter_free(struct kind_filter *kind_filter)
{
	free(kind_filter->open.items);
	map_free(&kind_filter->absorbed);
}
