/*
 * A view as tracks of nested slices, for the formats that show calls in order of time. Each call is
 * one slice. While its stack is suspended, it holds a slice that says so.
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

enum moment_kind {
	MOMENT_BEGIN,
	MOMENT_END,
	MOMENT_INSTANT,
	MOMENT_COUNTER,
};

/* The begins and ends of one track come in order of time. Nothing else does. */
struct moment {
	enum moment_kind kind;
	struct track track;
	uint64_t time; /* from the start of the trace, since a viewer's doubles lose nanoseconds */
	const struct name *name;
	const char *category;      /* NULL for a function's call */
	const struct event *event; /* its function is 0 if this is not a call or an instant */
	uint64_t paused; /* at an end: the part of the slice that is not in the call's total time */
	int64_t count;   /* of a counter */
};

struct timeline_format {
	/* Comes before the track's first moment. `name` is NULL for a thread's own. */
	void (*add_track)(void *context, const struct track *track, const char *name);
	void (*add_moment)(void *context, const struct moment *moment);
	void *context;
};

int write_timeline(struct output *output, struct view *view, const struct dump_settings *settings,
                   const struct timeline_format *format, struct error *error);

/* Whether describe_moment() may have anything to say. */
static inline bool has_details(const struct moment *moment)
{
	return moment->event->values || moment->event->flags || moment->paused;
}

/* Passes on its arguments, its result and the like, as printable text. */
void describe_moment(const struct view *view, const struct dump_settings *settings,
                     const struct moment *moment,
                     void (*add)(void *context, const char *key, const struct buffer *text),
                     void *context);
