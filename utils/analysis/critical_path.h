/*
 * Explains a stretch of one thread's time. Where the thread waited for another, the time goes to
 * what that one did meanwhile, and so on down to the work, the sleep or the I/O at the root.
 */
#pragma once

#include "analysis/path_table.h"
#include "analysis/wait_causes.h"
#include "read/view.h"

enum part_kind {
	PART_WHOLE,
	PART_RUNNING, /* in a function, or in none that is traced */
	PART_HOOKS,
	PART_PREEMPTED,
	PART_ASLEEP, /* in no system call that is recorded, as for a page fault */
	PART_WAIT,
	PART_WAKING_UP,  /* from the wake-up until the thread ran again */
	PART_DEADLOCK,   /* the thread is one of those that already wait in this chain */
	PART_UNFOLLOWED, /* the chain is too long, or the trace lacks the thread for that time */
};

/* Alike parts with one parent are merged. A part with children has the sum of their times. */
struct part {
	enum part_kind kind;
	uint32_t parent, first_child, next_sibling; /* the longest first; 0 for none */
	uint32_t task;
	uint32_t function; /* of PART_RUNNING */
	uint32_t path;     /* of a whole: the calls that most of it is in */
	uint64_t time, count;

	/* Of the first of the merged waits. */
	const struct wait *wait;
	enum wait_cause cause;
	struct waker waker;
	uint32_t waker_path;
	uint64_t bytes;
};

struct story_request {
	uint32_t task;
	uint64_t from, to;
	bool leaves_out_own_hooks; /* as the time of a call does */
};

/* The parts from 1 on are the wholes, one for each request. */
struct stories {
	ARRAY(struct part) parts;
	struct path_table paths;
};

/* Free the stories even after a failure. They point into `causes`. */
int find_critical_paths(struct view *view, const struct wait_causes *causes,
                        const struct story_request *requests, size_t count, struct stories *stories,
                        struct error *error);
void stories_free(struct stories *stories);
