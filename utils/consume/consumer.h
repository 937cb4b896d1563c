/*
 * A consumer turns one thread's ring into its nested calls in the trace. It needs no process and no
 * recorder. Whoever drains it owns it. Several threads may drain consumers at once, so what a
 * consumer writes in `consumer_shared` is atomic or has a lock.
 */
#pragma once

#include "consume/address_names.h"
#include "consume/forks.h"
#include "consume/known_names.h"
#include "consume/polls.h"
#include "consume/pseudo.h"
#include "consume/system_call_events.h"
#include "consume/wait_log.h"
#include "consume/weights.h"
#include "kernel/kernel.h"
#include "plan/image.h"
#include "protocol/arena.h"
#include "write/heap_writer.h"

/*
 * Nanoseconds in user mode, by the samples so far; 0 without perf_event. The recorder adds to them,
 * and any thread may read them with a relaxed atomic load.
 */
struct sample_totals {
	uint64_t all, in_hooks;
	uint64_t in_trampolines;  /* that part of the hooks' time */
	uint64_t collected_until; /* a time, or 0 */
};

/* What all consumers of a recording have in common. The recorder owns it. */
struct consumer_shared {
	struct planner *planner; /* has the functions, the filter and the trace */
	struct kernel *kernel;
	const struct tick_clock *clock;
	struct diagnostics *diagnostics;
	const uint64_t *finish_ticks; /* in the arena: once it is set, later events do not count */
	uint64_t runtime_size;        /* from the runtime's start to its struct resident */
	bool discards_calls;
	bool is_attached; /* the program ran before the recording began */
	struct sample_totals samples;
	struct levels *levels;          /* in the arena; NULL if no function is to become ordered */
	bool has_ordered_calls;         /* or may have had; atomic */
	_Atomic uint64_t timed_calls;   /* counted only while there are few */
	_Atomic uint32_t ordered_count; /* of the functions that are ordered, or were */
	struct run_totals runs;
	struct watched_rings watched;

	struct pseudo_functions functions;
	_Atomic uint32_t kernel_functions[KERNEL_TRACEPOINT]; /* by kind of kernel event */
	_Atomic uint32_t fault_function;
	struct system_calls system_calls;
	_Atomic uint32_t sample_functions[COUNTER_KINDS][2]; /* a sample, and a difference */
	_Atomic uint32_t watch_functions[MAX_WATCHES + 1];   /* by variable, and last the CPU's */
	_Atomic size_t mark_names;
	struct known_names names;
	pthread_mutex_t modules_lock; /* see struct address_names */
	struct consumer_news news;

	/* Only serial events and the recorder change these. */
	struct {
		const uint32_t *claims; /* in the arena */
		uint32_t claims_seen;
		uint64_t time;
	} last_adoption; /* the recorder knows every thread that had a ring by then */
	fork_snapshots forks;
	switch_list toggles;
	bool was_off;                   /* tracing, before the first of `toggles` */
	unsigned omitted_kernel_events; /* a bit for each kind */
};

enum {
	JUDGED_DEPTH = 64
};

/* For levels.c: the innermost timed calls that are open, of functions that may become ordered. */
struct judge {
	struct judged_call {
		uint64_t sp, start;
		uint32_t id;
	} open[JUDGED_DEPTH];
	uint32_t depth, fruitless_calls;
	int64_t skipped_bytes; /* of events, from here on */
};

/* A thread stands still between two untimed events. */
struct stall {
	uint64_t until;
	uint64_t reach; /* how much longer it may have been; 0 if nothing has seen it */
};

/* For untimed.c. */
struct untimed_state {
	double event_time;  /* the usual one, in nanoseconds; or 0 */
	struct stall stall; /* since the thread's last event, or all zero */
};

struct thread_sample {
	uint64_t time;
	uint32_t function;
};

typedef ARRAY(struct thread_sample) thread_samples;

struct consumer {
	struct nest nest;
	struct consumer_shared *shared;
	struct task_record record;
	struct image *image;
	struct kernel_queue *kernel_queue; /* NULL if the kernel tells nothing of the thread */
	uint64_t resident;                 /* the address of the runtime's struct resident */

	struct ring *ring;
	uint64_t capacity;   /* of the ring, in bytes: a power of two */
	uint64_t tail;       /* events before this position have been taken */
	bool has_jit_frames; /* so its times off the CPU matter even if it makes no call */
	bool is_draining;
	bool is_at_serial_event; /* a drain has stopped before one, or for want of samples */
	struct judge *judge;     /* allocated on first use */
	struct untimed_state untimed;
	struct poll_queue polls;
	thread_samples samples; /* see note_sample() */
	struct weights weights;
	struct wait_log waits;
	struct heap_writer heap;
	struct address_names names;
	struct buffer fields; /* see begin_fields() */
};

/* A ring's event that is neither a call nor a note about the stack. */
struct ring_message {
	uint64_t sp;
	uint32_t tag;
	uint64_t time;
	struct bytes words;
};

void consumer_shared_free(struct consumer_shared *shared);

/* Call it once the trace is open, with `shared` and `record` set. False when memory runs out. */
bool consumer_begin(struct consumer *consumer, struct stack_space *space, bool is_filtered,
                    uint64_t stack_low, uint64_t stack_high);

/* Ends the open calls and the task. `process_end` is 0 if it is not known. */
void consumer_end(struct consumer *consumer, uint64_t process_end);

static inline bool consumer_has_calls(const struct consumer *consumer)
{
	const struct nest *nest = &consumer->nest;

	return nest->record_filter.writer.chunk || nest->record_filter.writer.header.sequence ||
	       stack_depth(nest->stack);
}

/* Whoever changes the arena's `is_off` says so here. */
void note_toggle(struct consumer_shared *shared, bool is_off, uint64_t time);

/* The tag for an entry of a pseudo function at this time. */
uint32_t event_tag(const struct consumer_shared *shared, uint32_t function, uint64_t time);

/* The tag of the message, with a function in the place of its kind. */
static inline uint32_t tag_for(const struct ring_message *note, uint32_t function)
{
	return function << TAG_ID_SHIFT | (note->tag & (TAG_WHILE_OFF | TAG_BLOCKED));
}

/* Returns the empty buffer in which the fields of the next event are to be encoded. */
static inline struct buffer *begin_fields(struct consumer *consumer)
{
	consumer->fields.size = 0;
	return &consumer->fields;
}

/* What has been encoded since begin_fields(). Empty if a chunk cannot hold that. */
static inline struct bytes encoded_fields(const struct consumer *consumer)
{
	const struct buffer *fields = &consumer->fields;

	return bytes_of(fields->data,
	                fields->failed || fields->size >= MAX_VALUES_SIZE ? 0 : fields->size);
}

/* Stores an event with the encoded fields. `function` is from event_function(). */
void put_event(struct consumer *consumer, const struct ring_message *note, uint32_t function);
