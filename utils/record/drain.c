/* Reading a ring. Every field is copied before it is checked, since the program can change it. */
#include "base/units.h"
#include "record/fast_path.h"

enum {
	PUBLISH_EVERY = 32 << 10, /* bytes */
	WORTH_WAKING = 512 << 10, /* bytes of room */
	MAX_KERNEL_EVENTS_HELD = 256,
};

void note_dropped_events(struct task *task, uint64_t count, uint64_t time)
{
	task->nest.time = MAX(task->nest.time, time);
	write_lost(&task->nest.record_filter.writer, count, task->nest.time);
	task->recorder->dropped_count += count;
}

/* Returns for how long. */
static uint64_t pause_calls(struct task *task, uint64_t since_ticks, uint64_t time)
{
	struct nest *nest = &task->nest;
	uint64_t start =
		MIN(MAX(clock_time_of(&task->recorder->clock, since_ticks), nest->time), time);

	write_pause(&nest->record_filter.writer, start, time);
	nest->time = time;
	return time - start;
}

static bool take_note(struct task *task, enum ring_note note, uint64_t value, uint64_t time)
{
	struct nest *nest = &task->nest;

	if (note == NOTE_WAITED) {
		task->record.waited += pause_calls(task, value, time);
	} else if (note == NOTE_COPIED) {
		/* Among calls that may yet be dropped, pauses would be all that the trace grows by.
		 */
		if (nest->stack->written_frames == nest->stack->filter_frames.count)
			pause_calls(task, value, time);
	} else if (note == NOTE_DROPPED_SP) {
		close_frames(nest, stack_position(nest->stack, value + 1).depth, CALL_UNFINISHED,
		             nest->time);
	} else if (note == NOTE_DROPPED_COUNT) {
		note_dropped_events(task, value, time);
	} else if (note == NOTE_FORK) {
		snapshot_for_fork(task, (uint32_t)value);
	} else if (note == NOTE_FORK_FAILED) {
		drop_fork_snapshot(task->recorder, (uint32_t)value);
	} else if (note >= NOTE_JUMP && note <= NOTE_RETURNED && value) {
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

	if (kind == TAG_NOTE && id < NOTE_TOGGLED)
		return take_note(task, id, sp, time);
	if ((tag & TAG_VALUES) && !read_payload(drain, &task->tail))
		return false;
	if (kind == TAG_NOTE)
		return sp &&
		       events_take_note(task, &(struct ring_message){
						      sp, tag, time,
						      tag & TAG_VALUES ? drain->payload.words
								       : (struct bytes){ 0 } });
	if (kind == TAG_ENTRY && is_function)
		nest_enter(nest, sp, tag, time,
		           tag & TAG_VALUES ? encode_with(drain, id, encode_arguments) : NULL);
	else if (kind == TAG_EXIT && (tag & TAG_BY_NAME) && is_function)
		nest_exit_by_name(nest, sp, id, time);
	else if (kind == TAG_EXIT && !(tag & TAG_BY_NAME) && sp)
		nest_exit(nest, sp, tag & TAG_NO_EXIT ? ANY_FUNCTION : id, time,
		          tag & TAG_VALUES ? &drain->results : NULL);
	else
		return false;
	return true;
}

/* Returns whether the thread waits for room. */
static bool publish_tail(struct task *task)
{
	__atomic_store_n(&task->ring->tail, task->tail, __ATOMIC_SEQ_CST);
	return __atomic_load_n(&task->ring->waiting, __ATOMIC_SEQ_CST);
}

/* Whether the thread should go on while the rest of its ring is read. */
static bool has_ample_room(const struct drain *drain)
{
	uint64_t head = __atomic_load_n(&drain->task->ring->head, __ATOMIC_RELAXED);

	return head - drain->task->tail + WORTH_WAKING <= drain->mask;
}

static void skip_scribble(struct drain *drain)
{
	struct task *task = drain->task;
	uint64_t unread = drain->head - task->tail;

	write_lost(&task->nest.record_filter.writer,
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

		take_plain_events(drain, &run);

		const uint8_t *rest = run.next;
		task->tail = end - (uint64_t)(run.end - rest);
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
		if (task->tail >= end && publish_tail(task) && has_ample_room(drain))
			release_waiters(&task->ring->waiting);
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
static void take_ring_and_kernel_events(struct drain *drain, uint64_t until, uint64_t latest)
{
	struct task *task = drain->task;

	if (task->kernel_queue)
		events_collect(task->recorder);
	while (kernel_events_left(task->kernel_queue) &&
	       next_kernel_event_due(task->kernel_queue) <= until) {
		uint64_t due = next_kernel_event_due(task->kernel_queue);

		take_events(drain, due, latest);
		if (task->tail >= drain->head)
			break;
		if (was_waiting_at(drain, due) ||
		    !(is_kernel_event_shown(task) || is_entry_next(drain)))
			skip_kernel_event(task->kernel_queue);
		else
			store_kernel_event(task, 0);
	}
	take_events(drain, until, latest);
}

/* A thread may go on for long in code that is not hooked. */
static void take_old_kernel_events(struct task *task, uint64_t until)
{
	while (kernel_events_left(task->kernel_queue) > MAX_KERNEL_EVENTS_HELD &&
	       !task->ring->mailbox.request && next_kernel_event_due(task->kernel_queue) <= until) {
		if (is_kernel_event_shown(task))
			store_kernel_event(task, 0);
		else
			skip_kernel_event(task->kernel_queue);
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
		take_old_kernel_events(task, until);
		return;
	}
	task->is_draining = true;
	if (recorder->settings->discards_calls)
		task->tail = drain.head;
	if (drain.head < task->tail || drain.head - task->tail > drain.mask + 1)
		skip_scribble(&drain);
	/* An event from the future would hold back the times of all that follow. */
	take_ring_and_kernel_events(&drain, until, clock_now(&recorder->clock) + SECOND);
	if (publish_tail(task))
		release_waiters(&ring->waiting);
	task->is_draining = false;
	buffer_free(&drain.unwrapped);
	buffer_free(&drain.encoded_bytes);
}
