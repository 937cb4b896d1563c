/* The longest single calls, and how the times of one function's calls are spread. */
#pragma once

#include "analysis/distribution.h"
#include "analysis/slowest.h"
#include "export/printer.h"

enum listing_format {
	LISTING_TEXT,
	LISTING_CSV,
	LISTING_JSON,
};

struct slowest_settings {
	enum listing_format format;
	bool shows_sources;
	const char *const
		*replay_words; /* how a command that replays this trace begins; ends with NULL */
};

void print_slowest(struct printer *printer, struct view *view, const struct slow_calls *calls,
                   const struct slowest_settings *settings);

void print_histogram(struct printer *printer, const char *name,
                     const struct distribution *distribution, enum listing_format format);

/* "order("tea", 2) = 7". */
void put_call(struct buffer *out, struct view *view, const struct event *entry,
              const struct event *exit);

/* "main > walk (x3) > visit": the callers, and the call itself. */
void put_call_stack(struct buffer *out, struct view *view, const struct slow_call *call);

/* Why a call's time is not that from its entry to its return, or "". The second heeds the range. */
const char *ending_remark(const struct event *exit);
const char *call_remark(const struct view *view, const struct event *exit);
