/* The allocations and releases of all threads, in the order in which they happened. */
#pragma once

#include "format/heap.h"
#include "read/trace.h"

struct heap_event {
	enum heap_op op; /* HEAP_OPS stands for the end of the task */
	uint32_t task;   /* an index in trace_tasks() */
	uint64_t time;   /* within a microsecond or so */
	uint64_t address;

	/* Of HEAP_ALLOCATED. Its stack has `kept` frames of the task's last one, and then more. */
	uint64_t size;
	uint32_t kept, added;
	const uint64_t *frames; /* each a frame_word(), outermost first */
};

bool trace_has_heap(const struct trace *trace);

/* Fails with the cause and the cure unless it has. */
int check_has_heap(const struct trace *trace, struct error *error);

/*
 * Each task's last event is its end. A block that is damaged or missing becomes HEAP_MISSED. It
 * holds one block of each task that is running. False if take() is, or when memory runs out.
 */
bool read_heap_events(struct trace *trace,
                      bool (*take)(void *context, const struct heap_event *event), void *context);
