/* The longest single calls. */
#pragma once

#include "analysis/slowest.h"
#include "text/call_text.h"
#include "text/listing.h"

struct slowest_settings {
	enum listing_format format;
	bool shows_sources;
	/* The first words of a command that replays this trace; ends with NULL. */
	const char *const *replay_words;
};

static inline struct call_path path_of_slow_call(const struct slow_call *call)
{
	return (struct call_path){ call->callers.items, call->callers.count,
		                   call->exit.depth - call->callers.count, call->exit.function };
}

void print_slowest(struct printer *printer, struct view *view, const struct slow_calls *calls,
                   const struct slowest_settings *settings);
