/*
 * A scout reads a task's calls ahead of its weaver, from one stack sample to the next, and finds
 * out in which of the open calls the sample's JIT frames ran. Such a call is their host.
 */
#pragma once

#include "read/decoder.h"
#include "read/jit/stacks.h"
#include "read/off_cpu.h"

/* A path of JIT frames, from the one that a host has called. Path 0 is the empty one. */
struct jit_path {
	uint32_t parent, function, length;
};

enum {
	RECENT_SAMPLES = 16
};

/* What one sample has seen in one host. */
struct sighting {
	uint64_t host_start;
	uint32_t host_depth;
	uint32_t path;
	uint32_t callee; /* the recorded function that the frames had called, or 0 if they ran */
};

struct scouted_call {
	uint64_t start;
	struct off_cpu_time off_cpu;    /* the thread's sums, as the call began */
	const struct event *last_event; /* at its depth; only while a batch is being taken */
	uint64_t bare_until;            /* the last sample that saw it without JIT frames, or 0 */
	uint32_t function;
	uint32_t path; /* by the last sample that could tell */
	bool is_timed, has_hosted;
	/* Code without hooks lies between it and its frames, and may end them and sleep unseen. */
	bool is_loose;
};

struct scout {
	uint64_t time;       /* of the sample at which it stands; UINT64_MAX after the last one */
	uint64_t first_time; /* from which the samples tell anything */
	bool follows_gap; /* since the sample before, much time is neither in samples nor in calls
	                   */
	/* The open calls from 1 to `depth`. The first stands for the time outside all calls. */
	ARRAY(struct scouted_call) calls;
	size_t depth;
	ARRAY(struct jit_path) paths;
	bool is_out_of_memory;

	struct sighting recent[RECENT_SAMPLES]; /* a ring */
	size_t sighting_count;
	struct map long_calls, path_numbers;
	struct stack_reader samples;
	struct decoder *decoder;
	const struct trace_function *functions;
	bool *is_off_cpu; /* by function */
	event_list events;
	size_t next_event;
	struct off_cpu_time off_cpu;
	uint64_t passed_time;
	bool has_read_all, has_loose_host;
};

/* Goes to the first sample. False when memory runs out; free the scout even then. */
bool scout_start(struct scout *scout, struct trace *trace, struct chunk_range span);
void scout_free(struct scout *scout);

/* Goes to the next sample that tells of JIT frames, or of their end. */
void scout_advance(struct scout *scout);

/*
 * Whether a call that began and ended since the sample before has not missed the samples by
 * chance. It slept or was long in the kernel, and they do not say what has called it.
 */
bool is_long_and_unsampled(const struct scout *scout, uint64_t start, size_t depth);

/*
 * The frames that a recent sample saw in the host at this depth, as they called `callee`, or as
 * they ran if that is 0. Returns 0 if there is no such sample.
 */
uint32_t recent_path(const struct scout *scout, uint64_t host_start, size_t depth, uint32_t callee);

/* An entry that a filter of the recorder has held back comes later than its call began. */
static inline uint64_t true_time_of(const struct event *event)
{
	return event->kind == EVENT_ENTRY && !(event->flags & EVENT_REOPENED) ? event->start
	                                                                      : event->time;
}
