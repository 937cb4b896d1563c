/*
 * One thread's calls, in order of entry, for a trace of any size. Only a few chunks are decoded at
 * a time, each into a page. Since each chunk starts with the calls that are open, the two ends of a
 * long call are found by bisection, without reading what lies between them.
 *
 * A row has a chunk's number in its high bits, and a position in that chunk's page in its low bits.
 * So rows compare in the order of their calls.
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
	/*
	 * For each probed chunk: how many calls are open at its start, and their start times by
	 * depth.
	 */
	ARRAY(uint64_t) starts;

	struct map known_calls; /* by row, positions in `calls` plus 1 */
	ARRAY(struct logged_call) calls;
	struct pool values;
};

/* Unless `whole` is given, the view must have the trait decides_on_entry. */
void call_log_open(struct call_log *log, struct browser *browser, uint32_t task,
                   const struct call_page *whole);
void call_log_close(struct call_log *log);

/*
 * Cheap, but the result has the call's exit only if that is in the same page. It is valid until the
 * next call.
 */
struct logged_call call_log_peek(struct call_log *log, row_id row);
struct logged_call call_log_get(struct call_log *log, row_id row);

/*
 * The result always has the exit. This is as cheap as call_log_peek() if the exit is in the same
 * page.
 */
struct logged_call call_log_peek_whole(struct call_log *log, row_id row);

/*
 * The following functions move a row. They return false, and leave it unchanged, if there is no
 * such row or the user has interrupted them.
 */
bool call_log_edge(struct call_log *log, row_id *row, enum direction direction);
bool call_log_step(struct call_log *log, row_id *row, enum direction direction);
bool call_log_skip_callees(struct call_log *log, row_id *row);
bool call_log_find(struct call_log *log, const struct event *exit, row_id *row);

/* Moves on within the page, up to `stop`, past calls that have no values and are not wanted. */
void call_log_skip_others(struct call_log *log, row_id *row, enum direction direction, row_id stop,
                          bool (*is_wanted)(struct browser *browser, uint32_t function));

/*
 * Moves to the caller's row in the same page. That row may only be a stand-in for a call that began
 * in an earlier page.
 */
bool call_log_up(struct call_log *log, row_id *row);

/* Returns the row of the real entry that a stand-in row stands for. */
row_id call_log_entry_of(struct call_log *log, row_id row);

/* Unlike the functions above, the following ones may have moved the row when they return false. */
bool call_log_to_parent(struct call_log *log, row_id *row);
bool call_log_to_sibling(struct call_log *log, row_id *row, enum direction direction);
bool call_log_to_first_child(struct call_log *log, row_id *row);
bool call_log_to_slowest_child(struct call_log *log, row_id *row);
