/* Reading a ring. Every field is copied before it is checked, since the program can change it. */
#include "base/units.h"
#include "record/ring_values.h"

enum {
	PUBLISH_EVERY = 32 << 10, /* bytes: a waiting thread need not wait for the whole ring */
	PREFETCH_DISTANCE = 1024,
	MOST_MOMENTS_HELD = 256,
};

static inline uint64_t sp_at(const uint8_t *event)
{
	return load_word(event) & LOW_48_BITS;
}

static inline uint32_t tag_at(const uint8_t *event)
{
	return __atomic_load_n(&((const struct ring_event *)event)->tag, __ATOMIC_RELAXED);
}

/* One load has the ticks at its top. The bits of the stack pointer below them are less than a tick.
 */
static inline uint64_t time_at(const struct tick_clock *clock, const uint8_t *event)
{
	uint64_t shifted_ticks;

	memcpy(&shifted_ticks, event + offsetof(struct ring_event, tag) - sizeof(shifted_ticks),
	       sizeof(shifted_ticks));
	return clock_time_of_shifted(clock, shifted_ticks);
}

void note_dropped_events(struct task *task, uint64_t count, uint64_t time)
{
	task->nest.time = MAX(task->nest.time, time);
	write_lost(&task->nest.sink.writer, count, task->nest.time);
	task->recorder->dropped_count += count;
}

static bool take_note(struct task *task, enum ring_note note, uint64_t value, uint64_t time)
{
	struct nest *nest = &task->nest;

	if (note == NOTE_WAITED) {
		uint64_t start =
			MIN(MAX(clock_time_of(&task->recorder->clock, value), nest->time), time);

		write_pause(&nest->sink.writer, start, time);
		task->record.waited += time - start;
		nest->time = time;
	} else if (note == NOTE_DROPPED_SP) {
		close_frames(nest, stack_position(nest->stack, value + 1).depth, CALL_UNFINISHED,
		             nest->time);
	} else if (note == NOTE_DROPPED_COUNT) {
		note_dropped_events(task, value, time);
	} else if (note == NOTE_FORK) {
		snapshot_for_fork(task, (uint32_t)value);
	} else if (note == NOTE_FORK_FAILED) {
		drop_fork_snapshot(task->recorder, (uint32_t)value);
	} else if (note >= NOTE_JUMP && note <= NOTE_UNHOOKED && value) {
		nest_note(nest, note, value, time);
	} else {
		return false;
	}
	return true;
}

/* Returns false if the event makes no sense. */
static __attribute__((noinline)) bool take_rare_event(struct drain *drain, uint64_t sp,
                                                      uint32_t tag, uint64_t time)
{
	struct task *task = drain->task;
	struct nest *nest = &task->nest;
	uint32_t id = tag_id(tag), kind = tag & TAG_KIND_MASK;
	bool is_function = id > 0 && id < task->recorder->planner.functions.count && sp;

	if (kind == TAG_NOTE && id < NOTE_SWITCHED)
		return take_note(task, id, sp, time);
	if ((tag & TAG_VALUES) && !read_payload(drain, &task->tail))
		return false;
	if (kind == TAG_NOTE)
		return sp &&
		       events_take_note(task,
		                        &(struct note){ sp, tag, time,
		                                        tag & TAG_VALUES ? drain->payload.words
		                                                         : (struct bytes){ 0 } });
	if (kind == TAG_ENTRY && is_function)
		nest_enter(nest, sp, tag, time,
		           tag & TAG_VALUES ? encode_with(drain, id, encode_arguments) : NULL);
	else if (kind == TAG_EXIT && (tag & TAG_BY_NAME) && is_function)
		nest_exit_by_name(nest, sp, id, time);
	else if (kind == TAG_EXIT && !id && sp)
		nest_exit(nest, sp, time, tag & TAG_VALUES ? &drain->results : NULL);
	else
		return false;
	return true;
}

static inline bool is_plain_entry(const struct frame *top, uint64_t sp, uint32_t tag)
{
	if (LIKELY(!(tag & TAG_SHARES_FRAME)))
		return top->sp - sp - 1 < CLOSE_BELOW && (tag & TAG_CALLER_MASK) != CALLER_NONE;
	return top->chain < LONGEST_CHAIN &&
	       (tag & TAG_BY_NAME ? top->sp - sp < CLOSE_BELOW && !top->marks : top->sp == sp);
}

static inline bool is_plain_exit(const struct frame *top, uint64_t sp, uint32_t tag)
{
	if (LIKELY(!(tag & TAG_BY_NAME)))
		return top->sp == sp && !(top->tag & (TAG_BY_NAME | TAG_NO_EXIT)) && !tag_id(tag);
	return (top->tag & TAG_BY_NAME) && tag_id(top->tag) == tag_id(tag) &&
	       top->sp - sp < CLOSE_BELOW && !top->marks;
}

/* What the two loops below have in common. */
struct run {
	const uint8_t *next, *end;
	struct tick_clock clock;
	uint64_t until;
	uint32_t function_count;
};

/*
 * The events that are simply a call from the top frame, or its exit: nearly all. This is the loop
 * that must keep up with the program, so it does the work of nest.c and of the writer itself, in
 * registers.
 */
static __attribute__((noinline)) const uint8_t *take_plain_events(struct drain *drain,
                                                                  const struct run run)
{
	struct nest *nest = &drain->task->nest;
	struct task_writer *writer = &nest->sink.writer;
	struct stack *stack = nest->stack;
	struct frame *top = stack->top, *const last = stack->last,
		     *const outermost = stack->frames + 1;
	const uint64_t paused = stack->calls.paused;
	const struct traced_function *functions = nest->sink.planner->functions.items;
	const uint8_t *next = run.next;
	struct burst burst;

	if (top < outermost || stack->calls.calls.count != stack_depth(stack) ||
	    writer->time != nest->time ||
	    !ARRAY_RESERVE(&stack->calls.calls, (size_t)(last - stack->frames)))
		return next;

	size_t room = burst_begin(writer, &burst);
	const uint32_t *const no_room = burst.next + room;
	while (next < run.end && burst.next < no_room) {
		uint64_t sp = sp_at(next), time = time_at(&run.clock, next), extra = 0;
		uint32_t tag = tag_at(next);

		__builtin_prefetch(next + PREFETCH_DISTANCE);
		if (UNLIKELY(time < burst.time || time > run.until))
			break;
		if (!(tag & TAG_KIND_MASK)) {
			if (UNLIKELY(!is_plain_entry(top, sp, tag) ||
			             tag_id(tag) - 1 >= run.function_count - 1 || top == last))
				break;
			if (UNLIKELY(tag & TAG_VALUES) &&
			    !(extra = take_values(drain, functions, next + RING_EVENT_SIZE, run.end,
			                          tag_id(tag), true)))
				break;
			top[1] = tag & TAG_SHARES_FRAME
			                 ? (struct frame){ top->sp, tag, top->chain + 1, 0 }
			                 : (struct frame){ sp, tag, 0, 0 };
			top++;
			burst_entry(writer, &burst, tag_id(tag), extra, time, paused);
		} else {
			if (UNLIKELY((tag & TAG_KIND_MASK) != TAG_EXIT ||
			             !is_plain_exit(top, sp, tag) || top == outermost))
				break;
			if (UNLIKELY(top->chain && !(tag & TAG_BY_NAME))) {
				if ((tag & TAG_VALUES) || top - top->chain <= outermost ||
				    top->chain >= no_room - burst.next)
					break;
				for (; top->chain; top--)
					burst_exit(writer, &burst, false, time, paused);
			}
			if (UNLIKELY(tag & TAG_VALUES) &&
			    !(extra = take_values(drain, functions, next + RING_EVENT_SIZE, run.end,
			                          tag_id(top->tag), false)))
				break;
			top--;
			burst_exit(writer, &burst, extra, time, paused);
		}
		next += RING_EVENT_SIZE + extra;
	}
	burst_end(writer, &burst);
	stack->top = top;
	nest->time = burst.time;
	return next;
}

/* The same events, for a recording with filters. */
static const uint8_t *filter_plain_events(struct nest *nest, const struct run run)
{
	struct stack *stack = nest->stack;
	const uint8_t *next = run.next;

	for (; next < run.end && stack->top->sp; next += RING_EVENT_SIZE) {
		uint64_t sp = sp_at(next), time = time_at(&run.clock, next);
		uint32_t tag = tag_at(next),
			 kind = tag & (TAG_KIND_MASK | TAG_VALUES | TAG_SHARES_FRAME);

		__builtin_prefetch(next + PREFETCH_DISTANCE);
		if (time < nest->time || time > run.until)
			break;
		if (kind == TAG_ENTRY && is_plain_entry(stack->top, sp, tag) &&
		    tag_id(tag) - 1 < run.function_count - 1 && stack->top != stack->last) {
			*++stack->top = (struct frame){ sp, tag, 0, 0 };
			sink_enter(&nest->sink, true, stack, tag, time, NULL);
		} else if (kind == TAG_EXIT && is_plain_exit(stack->top, sp, tag) &&
		           !stack->top->chain) {
			stack->top--;
			sink_exit(&nest->sink, true, stack, time, 0, NULL);
		} else {
			break;
		}
		nest->time = time;
	}
	return next;
}

static void publish_tail(struct task *task)
{
	__atomic_store_n(&task->ring->tail, task->tail, __ATOMIC_SEQ_CST);
}

static void skip_scribble(struct drain *drain)
{
	struct task *task = drain->task;
	uint64_t unread = drain->head - task->tail;

	write_lost(&task->nest.sink.writer,
	           unread <= drain->mask ? unread / RING_EVENT_SIZE + 1 : 0, task->nest.time);
	task->recorder->is_scribbled = true;
	task->tail = drain->head;
}

static void take_events(struct drain *drain, uint64_t until, uint64_t latest)
{
	struct task *task = drain->task;
	struct run run = { .clock = task->recorder->clock,
		           .until = MIN(until, latest),
		           .function_count = (uint32_t)task->recorder->planner.functions.count };

	while (task->tail < drain->head) {
		uint64_t end = MIN(drain->head, (task->tail | (PUBLISH_EVERY - 1)) + 1);

		run.next = drain->events + (task->tail & drain->mask);
		run.end = run.next + (end - task->tail);

		const uint8_t *rest = !run.function_count || nest_is_crowded(&task->nest) ? run.next
		                      : task->nest.sink.is_filtered
		                              ? filter_plain_events(&task->nest, run)
		                              : take_plain_events(drain, run);
		task->tail += (uint64_t)(rest - run.next);
		if (rest != run.end) {
			uint64_t stamp = time_at(&run.clock, rest),
				 time = MAX(stamp, task->nest.time);

			if (time > until && time <= latest)
				return;
			task->tail += RING_EVENT_SIZE;
			if (time > latest ||
			    !take_rare_event(drain, sp_at(rest), tag_at(rest), time))
				skip_scribble(drain);
		}
		if (task->tail >= end)
			publish_tail(task);
	}
}

/* Whether the thread's next event says that it was waiting for the recorder at this time. */
static bool was_waiting_at(const struct drain *drain, uint64_t time)
{
	const uint8_t *next = drain->events + (drain->task->tail & drain->mask);

	return tag_at(next) == note_tag(NOTE_WAITED) &&
	       clock_time_of(&drain->task->recorder->clock, sp_at(next)) <= time;
}

static bool is_entry_next(const struct drain *drain)
{
	uint32_t tag = tag_at(drain->events + (drain->task->tail & drain->mask));

	return (tag & TAG_KIND_MASK) == TAG_ENTRY || tag_id(tag) >= NOTE_ZONE_BEGIN;
}

/* Only the event after a moment shows whether it was the program's, so the last ones stay. */
static void take_events_and_moments(struct drain *drain, uint64_t until, uint64_t latest)
{
	struct task *task = drain->task;

	if (task->timeline)
		events_collect(task->recorder);
	while (moments_left(task->timeline) && next_moment_due(task->timeline) <= until) {
		uint64_t due = next_moment_due(task->timeline);

		take_events(drain, due, latest);
		if (task->tail >= drain->head)
			break;
		if (was_waiting_at(drain, due) || !(is_moment_shown(task) || is_entry_next(drain)))
			skip_moment(task->timeline);
		else
			store_moment(task, 0);
	}
	take_events(drain, until, latest);
}

/* A thread may go on for long in code that is not hooked. */
static void take_old_moments(struct task *task, uint64_t until)
{
	while (moments_left(task->timeline) > MOST_MOMENTS_HELD && !task->ring->mailbox.request &&
	       next_moment_due(task->timeline) <= until) {
		if (is_moment_shown(task))
			store_moment(task, 0);
		else
			skip_moment(task->timeline);
	}
}

void drain_task(struct task *task, uint64_t until)
{
	struct recorder *recorder = task->recorder;
	struct ring *ring = task->ring;
	struct drain drain = {
		.results = { encode_result_of },
		.task = task,
		.events = (const uint8_t *)ring + RING_HEADER_SIZE,
		.mask = ring_capacity(&recorder->arena.settings, task->ring_index) - 1,
		.head = __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE) & -(uint64_t)RING_EVENT_SIZE,
	};
	uint64_t finish = __atomic_load_n(&recorder->arena.header->finish_ticks, __ATOMIC_ACQUIRE);

	if (task->is_draining || !task->nest.space)
		return;
	if (finish)
		until = MIN(until, clock_time_of(&recorder->clock, finish));
	if (drain.head == task->tail && !ring->waiting) {
		take_old_moments(task, until);
		return;
	}
	task->is_draining = true;
	if (recorder->settings->discards_calls)
		task->tail = drain.head;
	if (drain.head < task->tail || drain.head - task->tail > drain.mask + 1)
		skip_scribble(&drain);
	/* An event from the future would hold back the times of all that follow. */
	take_events_and_moments(&drain, until, clock_now(&recorder->clock) + SECOND);
	publish_tail(task);
	if (__atomic_load_n(&ring->waiting, __ATOMIC_SEQ_CST))
		release_waiters(&ring->waiting);
	task->is_draining = false;
	buffer_free(&drain.unwrapped);
	buffer_free(&drain.encoded_bytes);
}
