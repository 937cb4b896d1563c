/*
 * A scout reads a task's calls ahead of its weaver, from one stack sample to the next, and finds
 * out in which of the open calls the sample's JIT frames ran. Such a call is their host.
 */
#pragma once

#include "read/decoder.h"
#include "read/jit/stacks.h"

/* A path of JIT frames, from the one that a host has called. Path 0 is the empty one. */
struct jit_path {
	uint32_t parent, function, length;
};

struct scouted_call {
	uint64_t start;
	uint64_t preempted;  /* the thread's sum, as the call began */
	uint64_t bare_until; /* the last sample that saw it without JIT frames, or 0 */
	uint32_t function;
	uint32_t path; /* by the last sample that could tell */
	bool is_timed, has_hosted;
};

struct scout {
	uint64_t time;       /* of the sample at which it stands; UINT64_MAX after the last one */
	uint64_t first_time; /* from which the samples tell anything */
	/* The open calls from 1 to `depth`. The first stands for the time outside all calls. */
	ARRAY(struct scouted_call) calls;
	size_t depth;
	ARRAY(struct jit_path) paths;
	bool is_out_of_memory;

	struct map long_calls, path_numbers;
	struct stack_reader samples;
	struct decoder *decoder;
	const struct trace_function *functions;
	event_list events;
	size_t next_event;
	uint64_t preempted, passed_time;
	bool has_read_all;
};

/* Goes to the first sample. False when memory runs out; free the scout even then. */
bool scout_start(struct scout *scout, struct trace *trace, struct chunk_range span);
void scout_free(struct scout *scout);

/* Goes to the next sample that tells of JIT frames, or of their end. */
void scout_advance(struct scout *scout);

/*
 * Whether a call that began and ended since the sample before is too long to have missed the
 * samples by chance. It slept or was in the kernel, and they do not say what has called it.
 */
bool is_long_and_unsampled(const struct scout *scout, uint64_t start, size_t depth);

/* An entry that a filter of the recorder has held back comes later than its call began. */
static inline uint64_t true_time_of(const struct event *event)
{
	return event->kind == EVENT_ENTRY && !(event->flags & EVENT_REOPENED) ? event->start
	                                                                      : event->time;
}
