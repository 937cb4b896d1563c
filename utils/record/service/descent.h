/* Moving functions down to a counter or out, and storing their counts: see protocol/counting.h. */
#pragma once

#include "base/array.h"
#include "protocol/counting.h"

struct recorder;
struct task;

typedef ARRAY(uint32_t) id_list;

struct descents {
	id_list counted;    /* all that have ever been, in the order in which they came */
	size_t known_count; /* of the functions that --level counted has dealt with */
	uint64_t next_store;
	uint32_t sequence; /* of the next block of counts */
};

struct counter_reading {
	uint64_t stored; /* in the trace */
	uint64_t seen;   /* by the budget */
};

struct task_counts {
	ARRAY(struct counter_reading) readings; /* as `counted` */
	uint64_t stored_at;
};

/* Tells the planner what the recording may need. */
void descent_start(struct recorder *recorder);

/* A counter knows no filter, and does not stop while tracing is off. */
bool may_count(const struct recorder *recorder);

void move_down(struct recorder *recorder, const id_list *functions, enum descent descent,
               const char *reason);

/* Call it in each turn, before the hooks are updated. */
void descent_tend(struct recorder *recorder, uint64_t now);

/* The counter of the function at this position in `counted`. It may grow at any time. */
uint64_t read_counter(const struct task *task, size_t position);

/* Gives the task a reading for each counted function. False when memory runs out. */
bool extend_readings(struct task *task);

/* Stores what the task has counted since the last time. */
void store_counts(struct task *task, uint64_t now);

/* Before its ring goes to another thread. An emulator may keep the pages that are given back. */
void clear_counters(struct task *task);
