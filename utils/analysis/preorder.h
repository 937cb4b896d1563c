/*
 * Lists the calls of a batch so that each comes after its caller. A CPU cannot predict the order of
 * entries and exits, and only an exit has the figures. Read backwards, the exits alone come in that
 * order, which halves the work of following the paths.
 */
#pragma once

#include "read/cursor.h"

enum {
	MAX_LISTED_EVENTS = 256,
	MAX_LISTED_CALLS = 2 * MAX_LISTED_EVENTS,
};

/*
 * The caller of an item is the last one before it that is one level less deep, in this list or in
 * an earlier one. An item is an exit, or else the entry of a call that stays open. Such an entry
 * comes twice: ahead of the exits, and again at the end, for the next list.
 */
struct call_list {
	const struct event *const *begin, *const *end;
};

struct preorder {
	const struct event *items[3 * MAX_LISTED_EVENTS];
	uint8_t last_at_depth[MAX_LISTED_EVENTS]; /* by the depth's low bits: a position */
};

/* Takes the first events out of `rest`, which must have some. The list may be empty. */
struct call_list preorder_list(struct preorder *order, struct batch *rest);

#define FOR_EACH_CALL(item, list)                                                                  \
	for (const struct event *const *item = (list).begin; item < (list).end; item++)
