/* The longest single calls. */
#pragma once

#include "analysis/slowest.h"
#include "export/listing.h"

struct slowest_settings {
	enum listing_format format;
	bool shows_sources;
	const char *const
		*replay_words; /* how a command that replays this trace begins; ends with NULL */
};

void print_slowest(struct printer *printer, struct view *view, const struct slow_calls *calls,
                   const struct slowest_settings *settings);
