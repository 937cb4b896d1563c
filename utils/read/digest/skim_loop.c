/*
 * Nearly all calls of a trace pass through this loop. It keeps the calls that it enters in frames
 * of its own, and gives the decoder's stack only those that are still open after it. The times are
 * those that the decoder's loops work out.
 */
#include "read/digest/skim_private.h"

/* The loop is compiled once for each combination in use, since the registers do not suffice. */
enum duty {
	IN_RUN = 1 << 0,
	TAKES_WIDE_OPS = 1 << 1,
	ADDS_SUMS = 1 << 2,
	ADDS_SPREADS = 1 << 3,
	COUNTS_PAUSES = 1 << 4,
};

struct frame {
	struct function_state *state;
	uint64_t origin; /* on the loop's clock */
	uint64_t children;
	const uint8_t *entry; /* its op */
};

struct loop {
	struct skimmer *skimmer;
	struct call_stack *stack;
	struct function_state *const *by_op;
	size_t op_limit;
	uint64_t shortest, scale;
	uint64_t origin; /* of the loop's clock, on the stack's */
	const uint8_t *first_op, *end, *wide_end, *times;

	/* In parts of a nanosecond: the stack's pause before the first op, and what each op adds.
	 */
	uint64_t first_pause, hook_time;

	/* Where the loop stands. In a run, `elapsed` counts in parts of a nanosecond. */
	const uint8_t *op, *wide;
	struct frame *frame;
	uint64_t elapsed;

	struct frame
		frames[MAX_NEWER_CALLS + 1]; /* the first is the innermost of the stack's calls */
};

ALWAYS_INLINE uint64_t clock_of(uint64_t elapsed, enum duty duty)
{
	return duty & IN_RUN ? elapsed >> SCALE_BITS : elapsed;
}

ALWAYS_INLINE uint64_t pause_at(const struct loop *loop, const uint8_t *op, enum duty duty)
{
	return duty & IN_RUN ? (loop->first_pause +
	                        (uint64_t)(op + 1 - loop->first_op) * loop->hook_time) >>
	                               HOOK_TIME_BITS
	                     : loop->stack->paused;
}

/* The time before an op. A long one is taken from `long_times`. */
ALWAYS_INLINE uint64_t step_to(const struct loop *loop, const uint8_t *op,
                               const struct function_state *running, struct bytes *long_times,
                               enum duty duty)
{
	if (duty & IN_RUN)
		return running->weight * loop->scale;

	unsigned delta = loop->times[op - loop->first_op];
	return LIKELY(delta != LONG_TIME) ? delta : bytes_varint(long_times);
}

/* False if the call must be kept. What the duty does not need is compiled away. */
ALWAYS_INLINE bool end_call(const struct loop *loop, const struct frame *frame, uint64_t total,
                            const uint8_t *exit, bool is_counted_as_open, enum duty duty)
{
	struct function_state *state = frame->state;
	const uint64_t pause = pause_at(loop, frame->entry, duty);
	const struct short_call call = { loop->origin + frame->origin + pause,
		                         total + pause_at(loop, exit, duty) - pause, total,
		                         total - frame->children,
		                         duty & IN_RUN ? CALL_UNTIMED : 0 };

	if (!(duty & ADDS_SUMS))
		return LIKELY((duty & COUNTS_PAUSES ? call.length : total) < loop->shortest);
	if ((duty & ADDS_SPREADS) &&
	    UNLIKELY(call.start + call.length >= loop->skimmer->quiet_until))
		return false;
	if (UNLIKELY(total > state->longest)) {
		if (total >= loop->shortest)
			return false;
		state->longest = total;
	}
	add_call(loop->skimmer, state, &call,
	         (is_counted_as_open ? --*state->open_in_group : *state->open_in_group) == 0,
	         duty & ADDS_SPREADS);
	return true;
}

/* The function that an op enters, or NULL if the loop must stop at it. */
ALWAYS_INLINE struct function_state *entered_by(const struct loop *loop, size_t op,
                                                const uint8_t **wide, size_t *position,
                                                enum duty duty)
{
	const size_t is_wide = op >= FIRST_WIDE_ENTRY;

	*position = op;
	if (!(duty & TAKES_WIDE_OPS))
		return UNLIKELY(is_wide) ? NULL : loop->by_op[op];
	if (UNLIKELY(*wide == loop->wide_end))
		return NULL;

	/* No branch tells a wide op from a short one, since the CPU could not predict it. */
	*position += ((op - FIRST_WIDE_ENTRY) * 255 + **wide) & -is_wide;
	if (UNLIKELY(*position >= loop->op_limit || !loop->by_op[*position]))
		return NULL;
	*wide += is_wide;
	return loop->by_op[*position];
}

static inline void note_values(struct loop *loop, const struct frame *frame, size_t position)
{
	struct chunk_decoder *decoder = loop->skimmer->decoder;

	loop->skimmer->values.items[loop->stack->calls.count - 1 + (size_t)(frame - loop->frames)] =
		decoder->dictionary.items[position - FIRST_SHORT_ENTRY] & 1 ? take_values(decoder)
									    : (struct bytes){ 0 };
}

/* It stops at the exit of a call that is older than its frames. In a run it calls nothing. */
ALWAYS_INLINE void take_newer_calls(struct loop *loop, const enum duty duty)
{
	struct bytes *const column = &loop->skimmer->decoder->columns[COLUMN_LONG_TIMES];
	const uint8_t *op = loop->op, *wide = loop->wide;
	struct frame *frame = loop->frame;
	uint64_t elapsed = loop->elapsed;

	for (; op < loop->end; op++) {
		struct bytes long_times = *column;
		uint64_t next = elapsed + step_to(loop, op, frame->state, &long_times, duty);
		const uint64_t clock = clock_of(next, duty);
		size_t position;

		if (*op <= (duty & IN_RUN ? OP_EXIT : OP_EXIT_WITH_VALUES)) {
			const uint64_t total = clock - frame->origin;

			if (UNLIKELY(frame == loop->frames) ||
			    !end_call(loop, frame, total, op, true, duty))
				break;
			frame--;
			frame->children += total;
			if (!(duty & IN_RUN) && UNLIKELY(*op))
				take_values(loop->skimmer->decoder);
		} else {
			if (UNLIKELY(frame == &loop->frames[MAX_NEWER_CALLS]))
				break;

			const struct frame new = { entered_by(loop, *op, &wide, &position, duty),
				                   clock, 0, op };
			if (UNLIKELY(!new.state))
				break;

			/* Half of all calls have no callee, and need no frame. */
			if ((duty & IN_RUN) && LIKELY(op + 1 < loop->end) && op[1] == OP_EXIT) {
				const uint64_t after = next + new.state->weight * loop->scale;
				const uint64_t total = clock_of(after, duty) - clock;

				if (LIKELY(end_call(loop, &new, total, op + 1, false, duty))) {
					frame->children += total;
					elapsed = after;
					op++;
					continue;
				}
			}
			*++frame = new;
			if (duty & ADDS_SUMS)
				++*new.state->open_in_group;
			if (!(duty & IN_RUN))
				note_values(loop, frame, position);
		}
		elapsed = next;
		if (!(duty & IN_RUN))
			*column = long_times;
	}
	loop->op = op;
	loop->wide = wide;
	loop->frame = frame;
	loop->elapsed = elapsed;
}

#define DEFINE_VARIANT(name, duty)                                                                 \
	static __attribute__((noinline)) void name(struct loop *loop)                              \
	{                                                                                          \
		take_newer_calls(loop, duty);                                                      \
	}

#define DEFINE_LOOPS(name, duty)                                                                   \
	DEFINE_VARIANT(name##_timed, duty)                                                         \
	DEFINE_VARIANT(name##_in_run, (duty) | IN_RUN)                                             \
	DEFINE_VARIANT(name##_timed_wide, (duty) | TAKES_WIDE_OPS)                                 \
	DEFINE_VARIANT(name##_in_run_wide, (duty) | IN_RUN | TAKES_WIDE_OPS)                       \
	static void (*const name[])(struct loop *) = { name##_timed, name##_in_run,                \
		                                       name##_timed_wide, name##_in_run_wide };

DEFINE_LOOPS(drop_calls, 0)
DEFINE_LOOPS(drop_calls_by_length, COUNTS_PAUSES)
DEFINE_LOOPS(sum_calls, ADDS_SUMS)
DEFINE_LOOPS(spread_calls, ADDS_SUMS | ADDS_SPREADS)

static void resume_older_call(struct loop *loop)
{
	const struct open_call *call = &ARRAY_LAST(&loop->stack->calls);
	struct function_state *state = &loop->skimmer->functions[call->function];

	state->weight = weight_of(loop->skimmer->decoder, call->function);
	loop->frames[0] =
		(struct frame){ state, call->origin - loop->origin, call->children, NULL };
}

/* Takes the next op if it ends the innermost of the stack's calls, and that is left out. */
static bool end_older_call(struct loop *loop, enum duty duty)
{
	struct skimmer *skimmer = loop->skimmer;
	struct open_call *open = &ARRAY_LAST(&loop->stack->calls);
	const struct frame *frame = loop->frame;

	if (!(duty & IN_RUN) || loop->op == loop->end || *loop->op != OP_EXIT ||
	    frame != loop->frames || loop->stack->calls.count == skimmer->kept_depth)
		return false;

	const uint64_t next = loop->elapsed + frame->state->weight * loop->scale;
	const uint64_t total = clock_of(next, duty) - frame->origin;
	const struct short_call call = { open->start,
		                         open->origin + total + pause_at(loop, loop->op, duty) -
		                                 open->start,
		                         total, total - frame->children, CALL_UNTIMED };
	if (!hide_call(skimmer, frame->state, &call))
		return false;
	open[-1].children += total;
	loop->stack->calls.count--;
	loop->elapsed = next;
	loop->op++;
	resume_older_call(loop);
	return true;
}

/* The stack has room for them. */
static void keep_frames(struct loop *loop, enum duty duty)
{
	struct open_call *call = &ARRAY_LAST(&loop->stack->calls);

	call->children = loop->frames[0].children;
	for (const struct frame *frame = loop->frames + 1; frame <= loop->frame; frame++)
		*++call = (struct open_call){ loop->origin + frame->origin +
			                              pause_at(loop, frame->entry, duty),
			                      loop->origin + frame->origin, frame->children,
			                      frame->state->function,
			                      duty & IN_RUN ? CALL_UNTIMED : HAS_VALUES };
	loop->stack->calls.count += (size_t)(loop->frame - loop->frames);
}

static void begin_loop(struct loop *loop, struct skimmer *skimmer, enum duty duty)
{
	const struct chunk_decoder *decoder = skimmer->decoder;
	const struct bytes *columns = decoder->columns;
	const struct run_progress *untimed = &decoder->untimed;

	loop->skimmer = skimmer;
	loop->stack = running_stack(decoder);
	loop->by_op = skimmer->by_op.items;
	loop->op_limit = skimmer->by_op.count;
	loop->shortest = skimmer->request->shortest;
	loop->scale = untimed->run.scale;
	loop->origin = duty & IN_RUN ? untimed->origin : -loop->stack->paused;
	loop->op = loop->first_op = columns[COLUMN_OPS].next;
	loop->end = loop->op + (duty & IN_RUN ? untimed->run.op_count - untimed->ops
	                                      : MIN(bytes_left(&columns[COLUMN_OPS]),
	                                            bytes_left(&columns[COLUMN_TIMES])));
	loop->times = columns[COLUMN_TIMES].next;
	loop->wide = columns[COLUMN_WIDE_OPS].next;
	loop->wide_end = columns[COLUMN_WIDE_OPS].end;
	loop->hook_time = untimed->run.hook_time;
	loop->first_pause = (untimed->paused << HOOK_TIME_BITS) + untimed->ops * loop->hook_time;
	loop->frame = loop->frames;
	loop->elapsed = duty & IN_RUN ? untimed->scaled : decoder->time;
	resume_older_call(loop);
}

static void end_loop(struct loop *loop, enum duty duty)
{
	struct chunk_decoder *decoder = loop->skimmer->decoder;
	const size_t done = (size_t)(loop->op - loop->first_op);

	keep_frames(loop, duty);
	decoder->columns[COLUMN_OPS].next = loop->op;
	decoder->columns[COLUMN_WIDE_OPS].next = loop->wide;
	if (duty & IN_RUN) {
		decoder->untimed.scaled = loop->elapsed;
		decoder->untimed.ops += (uint32_t)done;
		loop->stack->paused =
			(loop->first_pause + done * loop->hook_time) >> HOOK_TIME_BITS;
	} else {
		decoder->columns[COLUMN_TIMES].next += done;
	}
	decoder->time = loop->origin + clock_of(loop->elapsed, duty) + loop->stack->paused;
}

void skip_usual_ops(struct skimmer *skimmer)
{
	const struct digest_request *request = skimmer->request;
	const struct chunk_decoder *decoder = skimmer->decoder;
	struct call_stack *stack = running_stack(decoder);
	const enum duty duty =
		(decoder->untimed.ops < decoder->untimed.run.op_count ? IN_RUN : 0) |
		(bytes_left(&decoder->columns[COLUMN_WIDE_OPS]) ? TAKES_WIDE_OPS : 0);
	struct loop loop; /* no initializer, which would clear the frames */

	if (!ARRAY_RESERVE(&stack->calls, stack->calls.count + MAX_NEWER_CALLS))
		return;

	const size_t depth = stack->calls.count;
	begin_loop(&loop, skimmer, duty);
	do
		(request->with_spreads    ? spread_calls
		 : request->with_sums     ? sum_calls
		 : request->counts_pauses ? drop_calls_by_length
		                          : drop_calls)[duty](&loop);
	while (end_older_call(&loop, duty));
	end_loop(&loop, duty);
	/* The entries outnumber the exits by as much as the stack has grown. */
	skimmer->digest->skipped_calls +=
		((size_t)(loop.op - loop.first_op) + depth - stack->calls.count) / 2;
}
