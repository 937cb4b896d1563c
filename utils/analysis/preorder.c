#include "analysis/preorder.h"

struct call_list preorder_list(struct preorder *order, struct batch *rest)
{
	_Static_assert(EVENT_EXIT == 1 && !(EVENT_ENTRY & 1) && !(EVENT_GAP & 1), "one bit tells");
	const struct event *events = rest->begin;
	const size_t count = MIN((size_t)(rest->end - events), MAX_LISTED_EVENTS);
	const struct event **const exits_end = order->items + 2 * MAX_LISTED_EVENTS;
	const struct event **begin = exits_end;

#pragma GCC unroll 4
	for (size_t at = 0; at < count; at++) {
		size_t kind = events[at].kind, depth = events[at].depth;

		order->last_at_depth[depth % MAX_LISTED_EVENTS] = (uint8_t)at;
		begin[-1] = &events[at];
		begin -= kind & 1;
	}
	rest->begin += count;

	size_t open = 0;
	for (size_t depth = events[count - 1].depth + (events[count - 1].kind == EVENT_ENTRY);
	     depth-- > 0; open++) {
		size_t at = order->last_at_depth[depth % MAX_LISTED_EVENTS];

		if (at >= count || events[at].depth != depth || events[at].kind != EVENT_ENTRY)
			break;
		*--begin = &events[at];
	}
	for (size_t i = 0; i < open; i++)
		exits_end[i] = begin[i];
	return (struct call_list){ begin, exits_end + open };
}
