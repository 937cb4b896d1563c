/*
 * Turns a view into tracks of nested slices, for the formats that show calls in order of time. Each
 * call is one slice. While a stack is suspended, its open calls hold a slice named "(suspended)".
 */
#pragma once

#include "export/dump.h"
#include "read/event.h"

/* One stack of a thread or a fiber, or a range of levels of a deep one. */
struct track {
	uint32_t id;                    /* from 1 */
	const struct task_record *task; /* the first that ran it */
	uint32_t stack;
	uint32_t first_depth;
};

static inline bool is_thread_track(const struct track *track)
{
	return !track->stack && !track->first_depth;
}

enum track_event_kind {
	TRACK_EVENT_BEGIN,
	TRACK_EVENT_END,
	TRACK_EVENT_INSTANT,
	TRACK_EVENT_COUNTER,
};

/*
 * The begins and ends of one track come in order of time. Other events, and different tracks, may
 * come in any order.
 */
struct track_event {
	enum track_event_kind kind;
	struct track track;
	uint64_t time; /* from the start of the trace, since a viewer's doubles lose nanoseconds */
	const struct name *name;
	const char *category;      /* NULL for a function's call */
	const struct event *event; /* its function is 0 if this is not a call or an instant */
	uint64_t paused; /* at an end: the part of the slice that is not in the call's total time */
	int64_t count;   /* of a counter */
};

/* From the track of one thread to that of another. */
struct arrow {
	uint32_t id; /* from 1 */
	const char *name;
	struct arrow_end {
		const struct task_record *task;
		uint64_t time; /* as that of a track event */
	} ends[2];
};

struct timeline_format {
	/* Is called before the track's first event. `name` is NULL for a thread's own track. */
	void (*add_track)(void *context, const struct track *track, const char *name);
	void (*add_track_event)(void *context, const struct track_event *track_event);
	void (*add_arrow)(void *context, const struct arrow *arrow);
	bool needs_calls_at_arrows; /* an arrow can end only inside a slice */
	void *context;
};

int write_timeline(struct output *output, struct view *view, const struct dump_settings *settings,
                   const struct timeline_format *format, struct error *error);

/* Whether describe_track_event() may have anything to say. */
static inline bool has_details(const struct track_event *track_event)
{
	const struct event *event = track_event->event;

	return event->values || track_event->paused ||
	       (track_event->kind == TRACK_EVENT_END ? event->flags : rare_flags(event));
}

/* Whether it would only say that the call's time is not measured, as it does for most ends. */
static inline bool has_only_timing(const struct track_event *track_event)
{
	const struct event *event = track_event->event;

	return track_event->kind == TRACK_EVENT_END && (event->flags & CALL_TIMING) &&
	       !event->values && !rare_flags(event) && !track_event->paused;
}

/* Reports the event's arguments, result and other details, as printable text. */
void describe_track_event(const struct view *view, const struct dump_settings *settings,
                          const struct track_event *track_event,
                          void (*add)(void *context, const char *key, const struct buffer *text),
                          void *context);
