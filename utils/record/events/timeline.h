/*
 * What the kernel tells of a thread comes on another way than its calls. It waits here, as moments,
 * until the thread's ring has been read up to the same time.
 */
#pragma once

#include <sys/syscall.h>

#include "base/map.h"
#include "write/off_cpu.h"

enum moment_kind {
	MOMENT_BLOCKED,
	MOMENT_PREEMPTED,
	MOMENT_NEW,
	MOMENT_EXIT,
	MOMENT_NAME,
	MOMENT_TRACEPOINT,
	MOMENT_SYSTEM_CALL, /* the moments that begin before its end lie inside it */
};

struct moment {
	uint64_t start, end;
	char *text; /* owned; or NULL */
	uint32_t cpu_before, cpu;
	uint32_t number; /* of a system call, or a tracepoint's position */
	uint8_t kind;
	bool has_returned;
	int64_t result;
	uint64_t caller; /* the code that made the system call, or 0 */
};

static inline bool is_exec(const struct moment *moment)
{
	return moment->kind == MOMENT_SYSTEM_CALL &&
	       (moment->number == SYS_execve || moment->number == SYS_execveat);
}

/* One for each tid, since the kernel may speak of a thread before it has a ring. */
struct timeline {
	pid_t tid;
	ARRAY(struct moment) moments;
	size_t first;      /* those before it are done with */
	struct moment off; /* has a start while the thread is off the CPU */
	bool has_task, is_stray, has_first_cpu, is_in_kernel;
	char name[16]; /* if it has been renamed since its exec */
	ARRAY(struct off_cpu_period) unwritten;
};

struct timelines {
	ARRAY(struct timeline *) all;
	ARRAY(struct timeline *) strays; /* those with moments and no task */
	struct map by_tid;               /* position, plus 1 */
	size_t count_at_sweep;
	uint32_t functions[MOMENT_TRACEPOINT];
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

static inline const struct moment *next_moment(const struct timeline *timeline)
{
	return &timeline->moments.items[timeline->first];
}

/*
 * Events up to this time come before the next moment. A thread has none while it is off the CPU,
 * so the middle is the place least upset by the small difference between the two clocks.
 */
static inline uint64_t next_moment_due(const struct timeline *timeline)
{
	const struct moment *moment = next_moment(timeline);

	return moment->start + (moment->end - moment->start) / 2;
}

void skip_moment(struct timeline *timeline);
void empty_timeline(struct timeline *timeline);
