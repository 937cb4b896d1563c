/*
 * One thread's calls, in order of entry, at any size of trace. Only a few chunks are decoded at a
 * time. Since each starts with the calls that are open, the two ends of a long call are found by
 * bisection, without reading what lies between them.
 *
 * A row is a chunk's number, shifted, and a position in its page. So rows compare as their calls
 * do.
 */
#pragma once

#include "call_page.h"
#include "pane.h"

enum {
	CACHED_PAGES = 4
};

struct logged_call {
	struct event entry, exit;
	row_id last; /* where its exit is, as a row of that page */
	bool has_callees;
};

struct call_log {
	struct browser *browser;
	struct chunk_range span;
	const struct call_page *whole; /* borrowed; if it is set, it is the only page */

	struct cached_page {
		struct call_page page;
		uint32_t chunk;
		uint64_t last_use; /* 0 if it is free */
	} cache[CACHED_PAGES];
	uint64_t uses;
	struct map empty_chunks;

	struct map probed_chunks; /* positions in `starts` */
	ARRAY(uint64_t)
	starts; /* of the calls that each begins with, by depth, after their number */

	struct map known_calls; /* by row, positions in `calls` plus 1 */
	ARRAY(struct logged_call) calls;
	struct pool values;
};

/* Unless `whole` is given, the view must decide on entry. */
void call_log_open(struct call_log *log, struct browser *browser, uint32_t task,
                   const struct call_page *whole);
void call_log_close(struct call_log *log);

/* Cheap, but it has the exit only if that is in the same page. Valid until the next call. */
struct logged_call call_log_peek(struct call_log *log, row_id row);
struct logged_call call_log_get(struct call_log *log, row_id row);

/* Always has the exit, and is as cheap as a peek if that is in the same page. */
struct logged_call call_log_peek_whole(struct call_log *log, row_id row);

/* These return false, and leave the row, if there is none or the user has interrupted them. */
bool call_log_edge(struct call_log *log, row_id *row, enum direction direction);
bool call_log_step(struct call_log *log, row_id *row, enum direction direction);
bool call_log_skip_callees(struct call_log *log, row_id *row);
bool call_log_find(struct call_log *log, const struct event *exit, row_id *row);

/* Moves on within the page, up to `stop`, while the calls have no values and are not wanted. */
void call_log_skip_others(struct call_log *log, row_id *row, enum direction direction, row_id stop,
                          bool (*is_wanted)(struct browser *browser, uint32_t function));

/* The caller's row in the same page, which may only stand for one in an earlier page. */
bool call_log_up(struct call_log *log, row_id *row);

/* The row that such a one stands for. */
row_id call_log_entry_of(struct call_log *log, row_id row);

/* Unlike those above, these may have moved the row when they return false. */
bool call_log_to_parent(struct call_log *log, row_id *row);
bool call_log_to_sibling(struct call_log *log, row_id *row, enum direction direction);
bool call_log_to_first_child(struct call_log *log, row_id *row);
bool call_log_to_slowest_child(struct call_log *log, row_id *row);
