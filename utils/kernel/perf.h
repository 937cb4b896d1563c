/*
 * The kernel's records about some threads and all that they start. There is one buffer for each
 * CPU, since only then are events inherited. The descriptors are the recorder's alone.
 */
#pragma once

#include <linux/perf_event.h>
#include <time.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/bytes.h"
#include "process/proc.h"

struct perf_record {
	uint32_t type, misc, cpu;
	int32_t pid, tid; /* of the thread that was running */
	uint64_t time;
	uint64_t address;  /* of its instruction, under `has_addresses` */
	struct bytes body; /* without the ids and the time */
};

struct perf_buffer {
	int descriptor;
	uint32_t cpu;
	bool has_addresses;
	struct perf_event_mmap_page *header;
	uint64_t head, tail;
	struct perf_record next;
	uint16_t next_size;
	struct buffer unwrapped; /* a record that goes round the end */
};

/* All zero, but for the first three members, is one without events. */
struct perf {
	clockid_t clock;
	size_t wanted_size; /* of each buffer */
	bool has_addresses; /* all its events have PERF_SAMPLE_IP, or else none has */
	ARRAY(struct perf_buffer) buffers;
	ARRAY(int) descriptors;
	uint64_t lost_count;
	uint64_t lost_from, lost_until; /* the last time in which a buffer was full, or 0 */
};

/* perf_event_open(2): one event, apart from any struct perf. */
int perf_open(struct perf_event_attr attributes, pid_t tid, int cpu, int group);

/* Returns -1 with errno set. A buffer that fills up sends SIGCHLD, which wakes the recorder. */
int perf_watch(struct perf *perf, struct perf_event_attr attributes, const pid_list *tids);

/*
 * The first event after a quiet second waits 10 to 20 ms for the kernel to switch its hooks on.
 * This starts that wait in the background, so that a later perf_watch() has only the rest of it.
 */
void perf_warm_up(void);

void perf_close(struct perf *perf);

/*
 * Hands over the records up to `now`, oldest first. Later ones stay, since what led to them may be
 * in a buffer that has been looked at already.
 */
void perf_collect(struct perf *perf, uint64_t now,
                  void (*take)(void *context, const struct perf_record *record), void *context);

/* Why perf_event_open failed with this errno, and the cure. `level` is the highest
 * perf_event_paranoid that allows it. */
void put_perf_refusal(struct buffer *out, int cause, int level);
