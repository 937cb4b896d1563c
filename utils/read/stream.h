/*
 * A stream passes one span through the stages of a view: decoder, kind filter, call filter,
 * external events and window. It holds memory only from its first event to its last.
 */
#pragma once

#include "read/external.h"
#include "read/view.h"
#include "read/window.h"

/* To initialise a stream, zero it and set `span`. */
struct stream {
	struct chunk_range span;
	const struct event *next, *end;
	uint64_t next_time; /* for the cursor */

	struct decoder *decoder;
	struct kind_filter kind_filter;
	struct call_filter *call_filter;
	struct view *own_view; /* for that filter, or NULL */
	struct external_run external;
	struct window window;
	event_list decoded, filtered, merged, clipped;
	bool has_ended;
};

/*
 * Gets the next events, or none at the end of the stream. False when memory runs out, or the
 * reading is cancelled.
 */
bool stream_fill(struct stream *stream, const struct view *view);
void stream_close(struct stream *stream);
