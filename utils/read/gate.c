#include "read/gate.h"

static uint64_t place_of(const struct event *event, uint32_t depth)
{
	return (uint64_t)event->stack << 32 | depth;
}

static uint64_t absorbed_at(const struct gate *gate, uint64_t place)
{
	uint64_t stored = map_get(&gate->absorbed, place);

	return stored ? stored - 1 : 0;
}

static bool is_hidden(const struct gate *gate, const struct event *entry, uint32_t depth)
{
	uint32_t flags = gate->trace->functions.items[entry->function].flags;
	bool is_outside = !depth && !(flags & TRACE_LOST_CALLERS);

	return flags & (gate->hidden.anywhere | (is_outside ? gate->hidden.outside : 0));
}

/* The depth changes by one at most from event to event, so a look at few of them is enough. */
static struct event *find_hidden_outside(const struct gate *gate, const event_list *events)
{
	size_t at = 0;

	while (at < events->count &&
	       (events->items[at].depth || !is_hidden(gate, &events->items[at], 0)))
		at += MAX(events->items[at].depth, 2) - 1;
	return events->items + MIN(at, events->count);
}

static bool end_hidden_call(struct gate *gate, const struct event *exit)
{
	uint32_t depth = exit->depth - (uint32_t)--gate->open.count;

	if (!depth || (exit->flags & EVENT_SUSPENDED))
		return true;

	uint64_t caller = place_of(exit, depth - 1);
	gate->last_hidden = exit->time;
	return map_set(&gate->absorbed, caller, absorbed_at(gate, caller) + exit->self + 1);
}

static bool add_absorbed(struct gate *gate, struct event *exit)
{
	uint64_t place = place_of(exit, exit->depth), time = absorbed_at(gate, place);

	exit->self = MIN(exit->self + time, exit->total);
	return !time || (exit->flags & EVENT_SUSPENDED) || map_set(&gate->absorbed, place, 1);
}

bool gate_pass(struct gate *gate, event_list *events)
{
	struct event *kept = gate->hidden.anywhere || gate->open.count
	                             ? events->items
	                             : find_hidden_outside(gate, events);
	const struct event *end = events->items + events->count;
	bool is_fine = true;

	for (const struct event *event = kept; event < end; event++) {
		uint32_t shift = (uint32_t)gate->open.count;

		if (event->kind == EVENT_ENTRY && is_hidden(gate, event, event->depth - shift)) {
			is_fine &= ARRAY_PUSH(&gate->open, event->depth);
		} else if (shift && event->kind == EVENT_EXIT &&
		           event->depth == ARRAY_LAST(&gate->open)) {
			is_fine &= end_hidden_call(gate, event);
		} else {
			*kept = *event;
			kept->depth -= shift;
			if (UNLIKELY(kept->start <= gate->last_hidden) && kept->kind == EVENT_EXIT)
				is_fine &= add_absorbed(gate, kept);
			kept++;
		}
	}
	events->count = (size_t)(kept - events->items);
	return is_fine;
}

void gate_free(struct gate *gate)
{
	free(gate->open.items);
	map_free(&gate->absorbed);
}
