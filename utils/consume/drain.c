/* Reading a ring. Every field is copied before it is checked, since the program can change it. */
#include "consume/drain.h"

#include "base/futex.h"
#include "base/units.h"
#include "consume/fast_path.h"
#include "consume/frames.h"
#include "consume/generators.h"
#include "consume/heap_notes.h"
#include "consume/kernel_events.h"
#include "consume/levels.h"
#include "consume/notes.h"
#include "consume/serial_events.h"
#include "consume/untimed.h"
#include "kernel/collect.h"

enum {
	PUBLISH_EVERY = 32 << 10, /* bytes */
	WORTH_WAKING = 512 << 10, /* bytes of room */
	MAX_KERNEL_EVENTS_HELD = 256,
	MAX_EVENTS_IN_A_CALL = 1 << 18,
};

void note_dropped_events(struct consumer *consumer, uint64_t count, uint64_t time)
{
	interrupt_wait(consumer, consumer->nest.time);
	end_running_generators(&consumer->nest,
	                       CALL_UNFINISHED); /* their yields may be among them */
	consumer->nest.time = MAX(consumer->nest.time, time);
	write_lost(&consumer->nest.record_filter.writer, count, consumer->nest.time);
	consumer->shared->diagnostics->dropped_count += count;
	note_heap_loss(consumer);
}

/* Returns for how long. */
static uint64_t pause_calls(struct consumer *consumer, uint64_t since_ticks, uint64_t time)
{
	struct nest *nest = &consumer->nest;
	uint64_t start =
		MIN(MAX(clock_time_of(consumer->shared->clock, since_ticks), nest->time), time);

	write_pause(&nest->record_filter.writer, start, time);
	nest->time = time;
	return time - start;
}

static bool take_note(struct consumer *consumer, enum ring_note note, uint64_t value, uint64_t time)
{
	struct nest *nest = &consumer->nest;

	if (note == NOTE_WAITED) {
		consumer->record.waited += pause_calls(consumer, value, time);
	} else if (note == NOTE_COPIED) {
		/* Among calls that may yet be dropped, pauses would be all that the trace grows by.
		 */
		if (record_filter_has_written_top(nest->stack))
			pause_calls(consumer, value, time);
	} else if (note == NOTE_DROPPED_SP) {
		close_frames(nest, stack_position(nest->stack, value + 1).depth, CALL_UNFINISHED,
		             nest->time);
	} else if (note == NOTE_DROPPED_COUNT) {
		note_dropped_events(consumer, value, time);
	} else if (note == NOTE_FORK) {
		snapshot_for_fork(&consumer->shared->forks, nest->stack, (uint32_t)value);
	} else if (note == NOTE_FORK_FAILED) {
		drop_fork_snapshot(&consumer->shared->forks, (uint32_t)value);
	} else if (note >= NOTE_JUMP && note <= NOTE_RETURNED && value) {
		if (note <= NOTE_CLEANUP || note == NOTE_THREAD_EXIT)
			interrupt_wait(consumer, time);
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
	struct consumer *consumer = drain->consumer;
	struct nest *nest = &consumer->nest;
	uint32_t id = tag_id(tag), kind = tag & TAG_KIND_MASK;
	bool is_function = id > 0 && id < consumer->shared->planner->functions.count && sp;

	if (kind == TAG_NOTE && id < NOTE_CALL_BEGINS)
		return take_note(consumer, id, sp, time);
	if ((tag & TAG_VALUES) && !read_payload(drain, &consumer->tail))
		return false;
	if (kind == TAG_NOTE)
		return sp && take_message(consumer,
		                          &(struct ring_message){ sp, tag, time,
		                                                  tag & TAG_VALUES
		                                                          ? drain->payload.words
		                                                          : (struct bytes){ 0 } });
	if (kind == TAG_ENTRY && is_function)
		nest_enter(nest, sp, tag, time,
		           tag & TAG_VALUES ? encode_with(drain, id, encode_arguments) : NULL);
	else if (kind == TAG_EXIT && (tag & TAG_BY_NAME) && is_function)
		nest_exit_by_name(nest, sp, tag, time, tag & TAG_VALUES ? &drain->results : NULL);
	else if (kind == TAG_EXIT && !(tag & TAG_BY_NAME) && sp)
		nest_exit(nest, sp, tag & TAG_NO_EXIT ? ANY_FUNCTION : id, time,
		          tag & TAG_VALUES ? &drain->results : NULL);
	else
		return false;
	return true;
}

/* Returns whether the thread waits for room. */
static bool publish_tail(struct consumer *consumer)
{
	__atomic_store_n(&consumer->ring->tail, (uint32_t)consumer->tail, __ATOMIC_SEQ_CST);
	return __atomic_load_n(&consumer->ring->waiting, __ATOMIC_SEQ_CST);
}

/* Whether the thread should go on while the rest of its ring is read. */
static bool has_ample_room(const struct drain *drain)
{
	return ring_head(drain->consumer) - drain->consumer->tail + WORTH_WAKING <= drain->mask;
}

static void skip_scribble(struct drain *drain)
{
	struct consumer *consumer = drain->consumer;
	uint64_t unread = drain->head - consumer->tail;

	write_lost(&consumer->nest.record_filter.writer,
	           unread <= drain->mask ? unread / RING_EVENT_SIZE + 1 : 0, consumer->nest.time);
	consumer->shared->diagnostics->is_scribbled = true;
	note_heap_loss(consumer);
	consumer->tail = drain->head;
}

/* A thread that the recorder has yet to adopt may have run the fiber that this event resumes. */
static bool may_follow_unknown_thread(const struct drain *drain, uint64_t time)
{
	const struct consumer_shared *shared = drain->consumer->shared;

	return drain->may_await_threads && time > shared->last_adoption.time &&
	       __atomic_load_n(shared->last_adoption.claims, __ATOMIC_ACQUIRE) !=
	               shared->last_adoption.claims_seen;
}

/* Takes timed events up to `end`. Returns whether to go on. */
static bool take_timed_events(struct drain *drain, struct run *run, uint64_t end, uint64_t until,
                              uint64_t latest)
{
	struct consumer *consumer = drain->consumer;
	const uint8_t *first = drain->events + (consumer->tail & drain->mask);

	run->function_count = (uint32_t)consumer->shared->planner->functions.count;
	run->next = first;
	run->end = first + (end - consumer->tail);
	take_plain_events(drain, run);

	const uint8_t *rest = run->next;
	consumer->tail = end - (uint64_t)(run->end - rest);
	if (rest != first)
		consumer->untimed.stall = (struct stall){ 0 };
	judge_timed_calls(consumer, first, rest);
	if (rest == run->end || is_untimed(tag_at(rest)))
		return true;

	uint64_t time = MAX(time_at(&run->clock, rest), consumer->nest.time), sp = sp_at(rest);
	uint32_t tag = tag_at(rest);
	if (time > until && time <= latest)
		return false;
	if (is_heap_note(tag) && time <= run->until) {
		consumer->untimed.stall = (struct stall){ 0 };
		if (!take_heap_notes(drain, run, end))
			skip_scribble(drain);
		return true;
	}
	if ((drain->is_parallel || (time <= latest && may_follow_unknown_thread(drain, time))) &&
	    is_serial_event(&consumer->nest, sp, tag)) {
		consumer->is_at_serial_event = true;
		return false;
	}
	consumer->untimed.stall = (struct stall){ 0 };
	judge_timed_calls(consumer, rest, rest + RING_EVENT_SIZE);
	consumer->tail += RING_EVENT_SIZE;
	if (time > latest || !take_rare_event(drain, sp, tag, time))
		skip_scribble(drain);
	return true;
}

static void take_events(struct drain *drain, uint64_t until, uint64_t latest)
{
	struct consumer *consumer = drain->consumer;
	struct run run = { .clock = *consumer->shared->clock, .until = MIN(until, latest) };

	while (consumer->tail < drain->head && !consumer->nest.is_too_deep) {
		uint64_t end = MIN(drain->head, (consumer->tail | (PUBLISH_EVERY - 1)) + 1);

		if (is_untimed(tag_at(drain->events + (consumer->tail & drain->mask)))) {
			enum untimed_outcome outcome = take_untimed_events(drain, until, latest);

			if (outcome == UNTIMED_LEFT)
				return;
			if (outcome == UNTIMED_ABSURD)
				skip_scribble(drain);
		} else if (!take_timed_events(drain, &run, end, until, latest)) {
			return;
		}
		if (consumer->tail < end)
			continue;
		poll_rings(consumer);
		if (publish_tail(consumer) && has_ample_room(drain))
			release_waiters(&consumer->ring->waiting);
	}
}

/* Whether the thread's next event says that it was waiting for the recorder at this time. */
static bool was_waiting_at(const struct drain *drain, uint64_t time)
{
	const uint8_t *next = drain->events + (drain->consumer->tail & drain->mask);

	return tag_at(next) == note_tag(NOTE_WAITED) &&
	       clock_time_of(drain->consumer->shared->clock, sp_at(next)) <= time;
}

static bool is_entry_next(const struct drain *drain)
{
	uint32_t tag = tag_at(drain->events + (drain->consumer->tail & drain->mask));

	return (tag & TAG_KIND_MASK) == TAG_ENTRY || tag_id(tag) > NOTE_SNAPSHOT;
}

/* Only the event after a kernel event shows whether it was the program's, so the last ones stay. */
static void take_ring_and_kernel_events(struct drain *drain, uint64_t until, uint64_t latest)
{
	struct consumer *consumer = drain->consumer;

	kernel_collect_and_hold(consumer->shared->kernel, consumer->kernel_queue);
	while (kernel_events_left(consumer->kernel_queue) &&
	       next_kernel_event_due(consumer->kernel_queue) <= until) {
		uint64_t due = next_kernel_event_due(consumer->kernel_queue);

		take_events(drain, due, latest);
		if (consumer->tail >= drain->head || consumer->is_at_serial_event ||
		    consumer->nest.is_too_deep || drain->awaits_time)
			break;
		if (was_waiting_at(drain, due) ||
		    !(is_kernel_event_shown(consumer) || is_entry_next(drain)))
			skip_kernel_event(consumer->kernel_queue);
		else
			store_kernel_event(consumer, 0);
	}
	take_events(drain, until, latest);
	kernel_release(consumer->shared->kernel, consumer->kernel_queue);
}

static bool may_yet_return(const struct kernel_queue *kernel_queue)
{
	return is_kernel_call(next_kernel_event(kernel_queue)) &&
	       !next_kernel_event(kernel_queue)->has_returned && kernel_queue->is_in_kernel &&
	       kernel_events_left(kernel_queue) < MAX_EVENTS_IN_A_CALL;
}

/* A thread may go on for long in code that is not hooked. */
static void take_old_kernel_events(struct consumer *consumer, uint64_t until)
{
	while (kernel_events_left(consumer->kernel_queue) > MAX_KERNEL_EVENTS_HELD &&
	       next_kernel_event_due(consumer->kernel_queue) <= until &&
	       !may_yet_return(consumer->kernel_queue)) {
		if (is_kernel_event_shown(consumer))
			store_kernel_event(consumer, 0);
		else
			skip_kernel_event(consumer->kernel_queue);
	}
}

static struct drain drain_up_to(struct consumer *consumer, uint64_t head)
{
	return (struct drain){
		.results = { encode_result_of },
		.consumer = consumer,
		.events = (const uint8_t *)consumer->ring + RING_HEADER_SIZE,
		.mask = consumer->capacity - 1,
		.head = head,
	};
}

enum drain_mode {
	DRAIN_ALL,
	DRAIN_AS_IT_FILLS,
	DRAIN_IN_PARALLEL,
};

static void take_held_ring(struct consumer *consumer, uint64_t until, enum drain_mode mode)
{
	struct consumer_shared *shared = consumer->shared;
	struct ring *ring = consumer->ring;
	bool is_parallel = mode == DRAIN_IN_PARALLEL;
	uint64_t finish = __atomic_load_n(shared->finish_ticks, __ATOMIC_ACQUIRE);

	poll_rings(consumer);

	/* It is read first, since the note of the wait comes just before it is cleared. */
	bool is_talking = __atomic_load_n(&ring->mailbox.is_open, __ATOMIC_ACQUIRE);
	uint64_t word = __atomic_load_n(&ring->head_word, __ATOMIC_ACQUIRE);
	uint32_t returned = mode == DRAIN_ALL ? (uint32_t)(word >> 32) : 0;
	struct drain drain = drain_up_to(consumer, position_from(consumer->tail, (uint32_t)word));
	drain.is_parallel = is_parallel;
	drain.may_await_threads = mode == DRAIN_AS_IT_FILLS && shared->last_adoption.claims;
	drain.takes_all = mode == DRAIN_ALL;
	consumer->is_at_serial_event = false;
	if (finish)
		until = MIN(until, clock_time_of(shared->clock, finish));
	if (drain.head == consumer->tail && !ring->waiting && !returned) {
		if (!is_parallel && !is_talking)
			take_old_kernel_events(consumer, until);
		return;
	}
	if (shared->discards_calls)
		consumer->tail = drain.head;
	if (drain.head - consumer->tail > drain.mask + 1)
		skip_scribble(&drain);
	/* An event from the future would hold back the times of all that follow. */
	take_ring_and_kernel_events(&drain, until, clock_now(shared->clock) + SECOND);
	if (consumer->nest.is_too_deep) {
		consumer->tail = drain.head;
		consumer->nest.is_cut_off = true;
		shared->diagnostics->is_too_deep = true;
	} else if (consumer->tail == drain.head && until == UINT64_MAX) {
		take_pending_returns(consumer, returned);
	}
	if (publish_tail(consumer))
		release_waiters(&ring->waiting);
	buffer_free(&drain.unwrapped);
	buffer_free(&drain.encoded_bytes);
}

static void take_ring(struct consumer *consumer, uint64_t until, enum drain_mode mode)
{
	if (consumer->is_draining || !consumer->nest.space || consumer->image->is_joining)
		return;
	hold_polls(&consumer->polls);
	consumer->is_draining = true;
	take_held_ring(consumer, until, mode);
	consumer->is_draining = false;
	release_polls(&consumer->polls);
}

void drain_ring(struct consumer *consumer, uint64_t until)
{
	take_ring(consumer, until, DRAIN_ALL);
}

void drain_ring_as_it_fills(struct consumer *consumer, uint64_t until)
{
	take_ring(consumer, until, DRAIN_AS_IT_FILLS);
}

void drain_ring_in_parallel(struct consumer *consumer)
{
	take_ring(consumer, UINT64_MAX, DRAIN_IN_PARALLEL);
}

void drain_nest(struct nest *nest, uint64_t until)
{
	drain_ring((struct consumer *)((char *)nest - offsetof(struct consumer, nest)), until);
}

void peek_at_ring(struct consumer *consumer, uint64_t from, uint64_t head,
                  void (*visit)(void *context, uint64_t sp, uint32_t tag, uint64_t time),
                  void *context)
{
	struct drain drain = drain_up_to(consumer, head);
	uint64_t position = MAX(consumer->tail, from);

	while (position < head && head - position <= consumer->capacity) {
		const uint8_t *event = drain.events + (position & drain.mask);
		uint32_t tag = tag_at(event);

		position += RING_EVENT_SIZE;
		if ((tag & TAG_VALUES) && !read_payload(&drain, &position))
			break;
		if (is_untimed(tag))
			visit(context, 0, tag, 0);
		else
			visit(context, sp_at(event), tag, time_at(consumer->shared->clock, event));
	}
	buffer_free(&drain.unwrapped);
}
