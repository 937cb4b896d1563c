/*
 * What a cursor yields. The events of one task always nest: where a stack is suspended, or reading
 * starts or stops in the middle of a task, its open calls are closed and opened again with flags.
 */
#pragma once

#include "base/array.h"
#include "base/bytes.h"
#include "format/format.h"

enum event_kind {
	EVENT_ENTRY,
	EVENT_EXIT,
	EVENT_GAP, /* events are missing here; `total` says how many, if that is known */
};

/* An event's flags are these and those of enum call_flag. */
enum event_flag {
	EVENT_REOPENED = 1 << 6,  /* an entry of a call that began earlier */
	EVENT_SUSPENDED = 1 << 7, /* an exit of a call that has not ended */
	/* With REOPENED or SUSPENDED: only because reading starts or stops here. */
	EVENT_SEAM = 1 << 8,
	EVENT_CLIPPED = 1 << 9, /* an exit at the end of the time range, where the call goes on */

	/* These two are on gaps, and only view_digested() shows them. */
	EVENT_SKIPPED = 1 << 10, /* short calls are left out here; `total` is their time */
	EVENT_DIGEST = 1 << 11,  /* a digest begins: see digest_of() */
};

/*
 * The decoder's speed depends on the order of the members, since it writes neighbours with one
 * store.
 */
struct event {
	uint64_t time;
	uint64_t start; /* of the call, or of the gap */
	/*
	 * In an exit: the time that the call ran, and that time minus its callees'. In an entry of
	 * our own format, `total` is the sum of all pauses that its decoder has met: see window.h.
	 * If such an entry's time is not its start, `self` is the call's total time so far.
	 */
	uint64_t total, self;
	const uint8_t *values; /* see values.h; NULL if there are none */
	uint32_t stack;        /* 0 is the thread's own */
	uint32_t task;         /* an index in trace_tasks() */
	uint32_t function;
	uint32_t depth;
	uint32_t values_size;
	uint16_t kind;
	uint16_t flags;
};

typedef ARRAY(struct event) event_list;

/* How far a time is a measurement. Of several times together, the last in this list holds. */
enum timing {
	TIMING_MEASURED,
	TIMING_ADJUSTED, /* measured, less an estimate of the time in the hooks */
	TIMING_ESTIMATED,
};

/* Of the call's total time. Its self time is an estimate unless this is TIMING_MEASURED. */
static inline enum timing timing_of(const struct event *exit)
{
	return exit->flags & (CALL_UNTIMED | CALL_ESTIMATED) ? TIMING_ESTIMATED
	       : exit->flags & CALL_ADJUSTED                 ? TIMING_ADJUSTED
	                                                     : TIMING_MEASURED;
}

static inline bool is_untimed_call(const struct event *exit)
{
	return exit->flags & CALL_UNTIMED;
}

/* The flags that keep an event out of a fast path. Most events of a trace may have the others. */
static inline unsigned rare_flags(const struct event *event)
{
	return event->flags & ~(unsigned)CALL_TIMING;
}

/* The values of an event, still encoded. */
static inline struct bytes values_of(const struct event *event)
{
	return event->values ? bytes_of(event->values, event->values_size) : (struct bytes){ 0 };
}

/*
 * Each call has exactly one event for which this is true, however the trace is divided among
 * readers.
 */
static inline bool ends_a_call(const struct event *event)
{
	return event->kind == EVENT_EXIT && !(event->flags & (EVENT_SUSPENDED | CALL_INHERITED));
}

/* Appends the entry of something that takes no time, and its exit. False when memory runs out. */
static inline bool push_instant(event_list *events, const struct event *entry)
{
	struct event exit = *entry;

	exit.kind = EVENT_EXIT;
	exit.total = exit.self = exit.values_size = 0;
	exit.values = NULL;
	return ARRAY_PUSH(events, *entry) && ARRAY_PUSH(events, exit);
}
