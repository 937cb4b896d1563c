/*
 * Works out how one thread's events nest, from their stack pointers alone. The program never
 * depends on any of this: a wrong guess here spoils the shape of a trace and nothing else.
 */
#pragma once

#include "consume/call_filter.h"

/* What the threads of one address space share: fibers move between them. */
struct stack_space {
	ARRAY(struct nest *) threads;
	struct stack *parked;
	ARRAY(struct stack *)
	overwritten;           /* parked stacks whose memory another now uses; oldest first */
	struct map generators; /* their stacks, by the runtime's numbers */
	bool has_fibers;
	uint32_t *last_stack_id;

	/* Takes in a thread's events up to this time, unless that is under way already. */
	void (*catch_up)(struct nest *thread, uint64_t time);
};

struct nest {
	struct stack *stack; /* the one that it is running */
	uint64_t time;       /* of its last event */
	struct record_filter record_filter;
	uint64_t start;
	struct stack *home;  /* its own */
	struct stack *spare; /* empty: it runs this one when it is not known where it went */
	struct stack_space *space;
	size_t position; /* among the threads of its space */
	bool is_exiting;
	bool is_too_deep;      /* a call has gone past MAX_DEPTH, so its later events are dropped */
	bool is_cut_off;       /* the recording ends while it runs on */
	uint64_t suspended_at; /* the stack pointer of the last NOTE_SUSPEND */
	uint64_t suspended_in; /* and its ucontext_t */
	uint64_t leap_time;    /* of the last note of a jump or a switch */
	uint32_t leap_origin;  /* the id of the stack that it left */
	uint64_t handler_sp;   /* of the last NOTE_HANDLER */
	uint64_t context, new_stack_low; /* from the notes that announce the next one */

	/* While this frame of its own stack holds a hand-made one, a near call proves nothing. */
	size_t crowded_depth;
};

/* Further from its caller than this, a call might be on another stack. */
enum {
	CLOSE_BELOW = 2048,
	MAX_CHAIN_LENGTH = 1024
};

/* A call may end within the tick in which it began. It gets a nanosecond, since views take 0 for
 * none. */
enum {
	MIN_CALL_TIME = 1
};

/* A generator's calls lie in the thread's own machine stack too. */
static inline bool runs_at_home(const struct nest *nest)
{
	return nest->stack == nest->home || nest->stack->resumer;
}

static inline bool nest_is_crowded(const struct nest *nest)
{
	return nest->crowded_depth && nest->crowded_depth <= stack_depth(nest->home) &&
	       (nest->home->frames[nest->crowded_depth].marks & FRAME_HOLDS_STACK);
}

/* `nest->record_filter.planner` and `is_filtered` are the caller's to set. False when memory runs
 * out. */
bool nest_begin(struct nest *nest, struct stack_space *space, struct trace_writer *trace,
                const struct task_record *task, uint64_t stack_low, uint64_t stack_high);

/* Ends its open calls; and with the last thread, those of all fibers. Writes its last chunk. */
void nest_end(struct nest *nest, uint64_t process_end);

/* Makes the result of an exit for one function, or returns NULL. */
struct result_source {
	const struct bytes *(*encode)(struct result_source *source, uint32_t function);
};

void nest_enter(struct nest *nest, uint64_t sp, uint32_t tag, uint64_t time,
                const struct bytes *values);

/* The time is an estimate. */
void nest_enter_untimed(struct nest *nest, uint64_t sp, uint32_t tag, uint64_t time);

#define ANY_FUNCTION UINT32_MAX

/* `function` is the one that it is sure to be the exit of, or 0. A late exit is sure of any. */
void nest_exit(struct nest *nest, uint64_t sp, uint32_t function, uint64_t time,
               struct result_source *result);
void nest_exit_by_name(struct nest *nest, uint64_t sp, uint32_t tag, uint64_t time,
                       struct result_source *result);
void nest_note(struct nest *nest, enum ring_note note, uint64_t sp, uint64_t time);

/* For an event that is no call: leaves the calls that the code at `sp` cannot be in. */
void nest_arrive(struct nest *nest, uint64_t sp, uint32_t tag, uint64_t time);

/* A zone is a frame that shares its function's stack pointer, and whose tag has both of these. */
#define TAG_ZONE (TAG_BY_NAME | TAG_NO_EXIT)

static inline bool is_zone(uint32_t tag)
{
	return (tag & TAG_ZONE) == TAG_ZONE;
}

/*
 * The depth at which the same TRACERY_ZONE is still open among the zones that end at `depth`,
 * though this is no recursion. Or 0.
 */
static inline size_t find_left_zone(const struct stack *stack, size_t depth,
                                    struct zone_start start)
{
	for (; start.key && is_zone(stack->frames[depth].tag); depth--) {
		const struct zone_start *open = &stack->zones[depth];

		if (!open->key || open->sp > start.sp)
			break;
		if (open->site == start.site)
			return depth;
	}
	return 0;
}

void nest_begin_zone(struct nest *nest, struct zone_start start, uint32_t tag, uint64_t time);

/* Closes the innermost zone with this key. False if there is none, or a call is in between. */
bool nest_end_zone(struct nest *nest, uint64_t key, uint64_t time);

/*
 * A TRACERY_ZONE that begins while it is open was left by a jump, and is closed. False if it has
 * another key, as that of another coroutine has.
 */
bool nest_settle_left_zone(struct nest *nest, struct zone_start start, uint64_t time);

/* Sets `stays_hooked` for the functions of the open calls that began while tracing was on. */
void nest_keep_hooks(struct nest *nest);

/* Whether an entry at the stack pointer of this frame is its tail call, since it has had no exit.
 */
static inline bool makes_tail_call(const struct frame *frame,
                                   const struct traced_function *functions)
{
	const struct traced_function *function = &functions[tag_id(frame->tag)];

	return !(frame->tag & TAG_ZONE) && function->makes_tail_calls && !function->may_lose_exit;
}

/* Whether the innermost function may have gone on in a new segment of its stack. */
static inline bool may_split_stack(const struct nest *nest)
{
	const struct frame *frame = nest->stack->top;

	while (is_zone(frame->tag))
		frame--;
	return frame > nest->stack->frames &&
	       nest->record_filter.planner->functions.items[tag_id(frame->tag)].splits_stack;
}

/* A forked child goes on in its parent's calls. */
void nest_inherit(struct nest *nest, const struct frame *frames, size_t count);
