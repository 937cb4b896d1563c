/* Gathers the counters of --lines from the rings, and stores the counts of blocks and edges. */
#pragma once

#include "base/array.h"

struct recorder;
struct task;

typedef ARRAY(uint64_t) counter_list;

struct edge_counts {
	counter_list retired; /* the sums of the rings that have been released */
	counter_list stored;  /* the counts that the trace has, in the order of their records */
	size_t stored_code;   /* how much of the planner's counted code that covers */
	uint64_t next_store, interval;
};

/* Before the task's ring is released. */
void retire_edge_counts(struct task *task);

/* Stores them now and then, ever more rarely, so that a killed recorder leaves some. */
void tend_edge_counts(struct recorder *recorder, uint64_t now);
void store_edge_counts(struct recorder *recorder);

/* Names the functions that were left alone, and the patterns that have matched nothing. */
void tell_of_edge_counts(struct recorder *recorder);
void edge_counts_free(struct edge_counts *counts);
