/*
 * What the kernel tells of a thread comes on another way than its calls. It waits here, as moments,
 * until the thread's ring has been read up to the same time.
 */
#pragma once

#include "record/events/perf.h"
#include "record/events/pseudo.h"
#include "trace/off_cpu.h"

struct task;

enum moment_kind {
	MOMENT_BLOCKED,
	MOMENT_PREEMPTED,
	MOMENT_NEW,
	MOMENT_EXIT,
	MOMENT_NAME,
	MOMENT_KINDS
};

struct moment {
	uint64_t start, end;
	char *text; /* owned; or NULL */
	uint32_t cpu_before, cpu;
	uint8_t kind;
};

/* One for each tid, since the kernel may speak of a thread before it has a ring. */
struct timeline {
	ARRAY(struct moment) moments;
	size_t first;      /* those before it are done with */
	struct moment off; /* has a start while the thread is off the CPU */
	bool has_task, is_stray, has_first_cpu;
	ARRAY(struct off_cpu_period) unwritten;
};

struct timelines {
	ARRAY(struct timeline *) all;
	ARRAY(struct timeline *) strays; /* those with moments and no task */
	struct map by_tid;               /* position, plus 1 */
	uint32_t functions[MOMENT_KINDS];
};

void timelines_free(struct timelines *timelines);

/* NULL when memory runs out. */
struct timeline *timeline_of(struct timelines *timelines, pid_t tid);
bool timeline_add(struct timelines *timelines, struct timeline *timeline, struct moment moment);

/* Forgets the past of the threads that had no ring at this time. */
void timelines_prune(struct timelines *timelines, uint64_t time);

static inline size_t moments_left(const struct timeline *timeline)
{
	return timeline ? timeline->moments.count - timeline->first : 0;
}

/*
 * Events up to this time come before the next moment. A thread has none while it is off the CPU,
 * so the middle is the place least upset by the small difference between the two clocks.
 */
static inline uint64_t next_moment_due(const struct timeline *timeline)
{
	const struct moment *moment = &timeline->moments.items[timeline->first];

	return moment->start + (moment->end - moment->start) / 2;
}

void skip_moment(struct timeline *timeline);
void store_moment(struct task *task);

/* Stores what is left of a task that ends, up to a time. */
void store_last_moments(struct task *task, uint64_t until);
void flush_off_cpu(struct task *task);
