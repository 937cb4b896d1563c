/*
 * A page holds the calls of one chunk, in order of entry, so that the user can move back and forth
 * among them.
 */
#pragma once

#include "read/cursor.h"

#define NO_CALL UINT32_MAX

/*
 * A gap counts as a call too. On a stack that gets suspended, each piece of a call counts as one.
 */
struct paged_call {
	uint64_t start, entered, left, total;
	uint32_t function, depth, stack;
	uint32_t parent, after;     /* positions; `after` is the first past its callees */
	uint32_t arguments, result; /* positions in the page's values */
	uint16_t arguments_size, result_size;
	uint16_t entry_flags, exit_flags;
	uint8_t kind;
};

struct call_page {
	ARRAY(struct paged_call) calls;
	/* The first this many calls began in an earlier page, one for each depth. */
	uint32_t earlier_count;
	struct buffer values;
	bool is_cut; /* at MAX_PAGED_CALLS */
};

enum {
	MAX_PAGED_CALLS = 2000000
};

/* Which of a span's calls a page has. */
struct page_limits {
	uint64_t from, to;
	bool is_first; /* no page comes before this one */
	size_t most_calls;
};

/* False when memory runs out, or the view's progress is cancelled. */
bool call_page_read(struct call_page *page, const struct view *view, struct chunk_range span,
                    struct page_limits limits);
void call_page_free(struct call_page *page);

/* Whether the call's exit is in a later page. */
static inline bool goes_on(const struct paged_call *call)
{
	return call->exit_flags & EVENT_SEAM;
}

/* The values point into the page. */
struct event paged_event(const struct call_page *page, const struct paged_call *call,
                         enum event_kind kind);
