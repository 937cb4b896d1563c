/*
 * The kernel's records about some threads and all their descendants. There is one buffer for each
 * CPU, since only per-CPU events are inherited. Only the recorder has the descriptors.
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
	struct buffer unwrapped; /* a copy of a record that wraps around the buffer's end */
};

/* To initialise this struct, zero it and set the first three members. It then has no events. */
struct perf {
	clockid_t clock;
	size_t wanted_size; /* of each buffer */
	bool has_addresses; /* all its events have PERF_SAMPLE_IP, or else none has */
	ARRAY(struct perf_buffer) buffers;
	ARRAY(int) descriptors;
	uint64_t lost_count;
	uint64_t lost_from, lost_until; /* the last period in which a buffer was full, or 0 */
};

/* Opens a single event with perf_event_open(2), independently of any struct perf. */
int perf_open(struct perf_event_attr attributes, pid_t tid, int cpu, int group);

/* Returns -1 with errno set. A buffer that fills up sends SIGCHLD, which wakes the recorder. */
int perf_watch(struct perf *perf, struct perf_event_attr attributes, const pid_list *tids);

/*
 * After a second without perf events, opening one waits 10 to 20 ms while the kernel enables its
 * hooks. This function starts that wait in the background, so that a later perf_watch() waits only
 * for the rest.
 */
void perf_warm_up(void);

void perf_close(struct perf *perf);

/*
 * Passes the records up to `now` to take(), oldest first. Later records stay in their buffers,
 * since earlier ones may still arrive in a buffer that has been read already.
 */
void perf_collect(struct perf *perf, uint64_t now,
                  void (*take)(void *context, const struct perf_record *record), void *context);

/*
 * Appends why perf_event_open failed with this errno, and the cure. `level` is the highest
 * perf_event_paranoid that allows the event.
 */
void put_perf_refusal(struct buffer *out, int cause, int level);
