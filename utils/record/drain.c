/* Reading a ring. Every field is copied before it is checked, since the program can change it. */
#include "base/units.h"
#include "record/recorder.h"

enum {
	PUBLISH_EVERY = 32 << 10
}; /* bytes: a waiting thread need not wait for the whole ring */

struct drain {
	struct result_source results; /* first */
	struct task *task;
	const char *events;
	uint64_t mask, head;
	struct payload payload;
	struct buffer encoded_bytes;
	struct bytes encoded;
};

static const struct bytes *encode_with(struct drain *drain, uint32_t function,
                                       bool (*encode)(struct buffer *, const struct call_spec *,
                                                      const struct payload *, const struct image *))
{
	const struct call_spec *spec =
		drain->task->recorder->planner.functions.items[function].spec;
	struct buffer *out = &drain->encoded_bytes;

	out->size = 0;
	if (!spec || !encode(out, spec, &drain->payload, drain->task->image) ||
	    out->size >= MAX_VALUES_SIZE)
		return NULL;
	drain->encoded = bytes_of(out->data, out->size);
	return &drain->encoded;
}

static const struct bytes *encode_result_of(struct result_source *source, uint32_t function)
{
	return encode_with((struct drain *)source, function, encode_result);
}

static uint64_t word_at(const struct drain *drain, uint64_t position)
{
	return __atomic_load_n((const uint64_t *)(drain->events + (position & drain->mask)),
	                       __ATOMIC_RELAXED);
}

static bool read_payload(struct drain *drain, uint64_t *tail)
{
	struct payload *payload = &drain->payload;
	uint64_t header = word_at(drain, *tail);
	uint32_t count = (uint32_t)header;
	uint64_t size = ring_values_slots(count) * RING_EVENT_SIZE;

	if (count > MAX_CAPTURE_WORDS || size > drain->head - *tail ||
	    !ARRAY_RESERVE(&payload->words, (size_t)count + 1))
		return false;
	payload->words.count = count;
	payload->result_parts = (uint32_t)(header >> 32);
	for (uint32_t i = 0; i < count; i++)
		payload->words.items[i] = word_at(drain, *tail + sizeof(header) * (i + 1));
	*tail += size;
	return true;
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

static bool is_close_call(const struct frame *top, uint64_t sp, uint32_t tag)
{
	return top->sp - sp - 1 < CLOSE_BELOW && !(tag & TAG_SHARES_FRAME) &&
	       (tag & TAG_CALLER_MASK) != CALLER_NONE;
}

/* Returns false if the event makes no sense. */
static __attribute__((noinline)) bool take_rare_event(struct drain *drain, uint64_t sp,
                                                      uint32_t tag, uint64_t time)
{
	struct task *task = drain->task;
	struct nest *nest = &task->nest;
	uint32_t id = tag_id(tag), kind = tag & TAG_KIND_MASK;
	bool is_function = id > 0 && id < task->recorder->planner.functions.count && sp;

	if (kind == TAG_NOTE)
		return take_note(task, id, sp, time);
	if ((tag & TAG_VALUES) && !read_payload(drain, &task->tail))
		return false;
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

/*
 * The events that are simply a call from the top frame, or the top frame's exit: nearly all.
 * Returns at the first other one, which is left in `event`, or at `end`.
 */
static inline __attribute__((always_inline)) bool take_plain_events(struct drain *drain,
                                                                    uint64_t end, uint64_t until,
                                                                    struct ring_event *event,
                                                                    bool is_filtered)
{
	struct task *task = drain->task;
	struct sink *sink = &task->nest.sink;
	struct stack *stack = task->nest.stack;
	struct frame *top = stack->top;
	const struct tick_clock clock = task->recorder->clock;
	const uint32_t function_count = (uint32_t)task->recorder->planner.functions.count;
	uint64_t tail = task->tail, last_time = task->nest.time;

	for (; tail < end; tail += RING_EVENT_SIZE) {
		uint64_t second = word_at(drain, tail + sizeof(uint64_t));

		*event = (struct ring_event){ word_at(drain, tail), (uint32_t)second,
			                      (uint32_t)(second >> 32) };

		uint64_t sp = ring_event_sp(event),
			 time = clock_time_of(&clock, ring_event_ticks(event));
		uint32_t tag = event->tag;
		if (UNLIKELY(time - last_time > until - last_time)) {
			if (time > until)
				break;
			time = last_time;
		}
		if ((tag & (TAG_KIND_MASK | TAG_VALUES)) == TAG_ENTRY) {
			bool is_tail_call =
				(tag & (TAG_SHARES_FRAME | TAG_BY_NAME)) == TAG_SHARES_FRAME &&
				top->sp == sp && top->chain < LONGEST_CHAIN;

			if (UNLIKELY(!(is_close_call(top, sp, tag) || is_tail_call) ||
			             tag_id(tag) - 1 >= function_count - 1 || top == stack->last ||
			             !top->sp))
				break;
			top[1] = (struct frame){ sp, tag, is_tail_call ? top->chain + 1 : 0, 0 };
			top++;
			sink_enter(sink, is_filtered, stack, tag, time, NULL);
		} else if (LIKELY(tag == TAG_EXIT && top->sp == sp && sp &&
		                  !(top->tag & (TAG_BY_NAME | TAG_NO_EXIT)))) {
			do
				sink_exit(sink, is_filtered, stack, time, 0, NULL);
			while (UNLIKELY((top--)->chain));
		} else if ((uint8_t)tag == (TAG_EXIT | TAG_BY_NAME) &&
		           tag_id(top->tag) == tag_id(tag) && (top->tag & TAG_BY_NAME) &&
		           top->sp - sp < CLOSE_BELOW && !top->marks) {
			sink_exit(sink, is_filtered, stack, time, 0, NULL);
			top--;
		} else {
			break;
		}
		last_time = time;
	}
	stack->top = top;
	task->nest.time = last_time;
	task->tail = tail;
	return tail < end;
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
	struct ring_event event;

	while (task->tail < drain->head) {
		uint64_t end = MIN(drain->head, (task->tail | (PUBLISH_EVERY - 1)) + 1);
		uint64_t limit = MAX(MIN(until, latest), task->nest.time);
		bool has_event = task->nest.sink.is_filtered
		                         ? take_plain_events(drain, end, limit, &event, true)
		                         : take_plain_events(drain, end, limit, &event, false);

		if (!has_event) {
			publish_tail(task);
			continue;
		}

		uint64_t time = MAX(clock_time_of(&task->recorder->clock, ring_event_ticks(&event)),
		                    task->nest.time);
		if (time > until && time <= latest)
			return;
		task->tail += RING_EVENT_SIZE;
		if (time > latest ||
		    !take_rare_event(drain, ring_event_sp(&event), event.tag, time))
			skip_scribble(drain);
	}
}

void drain_task(struct task *task, uint64_t until)
{
	struct recorder *recorder = task->recorder;
	struct ring *ring = task->ring;
	struct drain drain = {
		.results = { encode_result_of },
		.task = task,
		.events = (const char *)ring + RING_HEADER_SIZE,
		.mask = ring_capacity(&recorder->arena.settings, task->ring_index) - 1,
		.head = __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE) & -(uint64_t)RING_EVENT_SIZE,
	};
	uint64_t finish = __atomic_load_n(&recorder->arena.header->finish_ticks, __ATOMIC_ACQUIRE);

	if (task->is_draining || !task->nest.space || (drain.head == task->tail && !ring->waiting))
		return;
	task->is_draining = true;
	if (finish)
		until = MIN(until, clock_time_of(&recorder->clock, finish));
	if (recorder->settings->discards_calls)
		task->tail = drain.head;
	if (drain.head < task->tail || drain.head - task->tail > drain.mask + 1)
		skip_scribble(&drain);
	/* An event from the future would hold back the times of all that follow. */
	take_events(&drain, until, clock_now(&recorder->clock) + SECOND);
	publish_tail(task);
	if (__atomic_load_n(&ring->waiting, __ATOMIC_SEQ_CST))
		release_waiters(&ring->waiting);
	task->is_draining = false;
	free(drain.payload.words.items);
	buffer_free(&drain.encoded_bytes);
}
