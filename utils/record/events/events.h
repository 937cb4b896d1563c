/* The recorder's state for all that is no call, and what the rest of it needs of this folder. */
#pragma once

#include "record/events/moments.h"

struct recorder;

struct events {
	struct pseudo_functions functions;
	struct perf perf;
	struct timelines timelines;
};

/* Call it once the trace is there. Threads that `pid` starts meanwhile may be missed. */
void events_start(struct recorder *recorder, pid_t pid);
void events_free(struct events *events);

/* Puts what the kernel has told so far on the threads' timelines. */
void events_collect(struct recorder *recorder);

void events_begin_task(struct task *task);
void events_end_task(struct task *task);

/* Warns of what is missing. */
void events_conclude(struct recorder *recorder);

/* The tag for an entry of a pseudo function at this time. */
uint32_t event_tag(const struct recorder *recorder, uint32_t function, uint64_t time);
