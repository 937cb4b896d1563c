/* Reading a ring. Every field is copied before it is checked, since the program can change it. */
#include "base/units.h"
#include "record/recorder.h"

enum {
	PUBLISH_EVERY = 32 << 10, /* bytes: a waiting thread need not wait for the whole ring */
	PREFETCH_DISTANCE = 1024,
};

typedef bool (*encoder)(struct buffer *out, const struct traced_function *function,
                        const struct payload *payload, const struct image *image);

struct drain {
	struct result_source results; /* first */
	struct task *task;
	const uint8_t *events;
	uint64_t mask, head;
	struct payload payload;
	struct buffer unwrapped; /* a payload that goes round the end of the ring */
	struct buffer encoded_bytes;
	struct bytes encoded;
};

static inline bool encode_into(struct buffer *out, const struct drain *drain, uint32_t id,
                               encoder encode)
{
	const struct traced_function *function =
		&drain->task->recorder->planner.functions.items[id];

	return function->spec && encode(out, function, &drain->payload, drain->task->image);
}

static const struct bytes *encode_with(struct drain *drain, uint32_t function, encoder encode)
{
	struct buffer *out = &drain->encoded_bytes;

	out->size = 0;
	if (!encode_into(out, drain, function, encode) || out->size >= MAX_VALUES_SIZE)
		return NULL;
	drain->encoded = bytes_of(out->data, out->size);
	return &drain->encoded;
}

static const struct bytes *encode_result_of(struct result_source *source, uint32_t function)
{
	return encode_with((struct drain *)source, function, encode_result);
}

static inline uint64_t load_word(const uint8_t *place)
{
	return __atomic_load_n((const uint64_t *)place, __ATOMIC_RELAXED);
}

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

/* Returns how many bytes of the ring it takes up, or 0 if that is absurd. */
static inline uint64_t find_payload(struct payload *payload, const uint8_t *place)
{
	uint64_t header = load_word(place);
	uint32_t count = (uint32_t)header;

	payload->words = bytes_of(place + sizeof(header), count * sizeof(uint64_t));
	payload->result_parts = (uint32_t)(header >> 32);
	return count <= MAX_CAPTURE_WORDS ? ring_values_slots(count) * RING_EVENT_SIZE : 0;
}

static bool read_payload(struct drain *drain, uint64_t *tail)
{
	struct bytes *words = &drain->payload.words;
	const uint8_t *ring_end = drain->events + drain->mask + 1;
	uint64_t size = find_payload(&drain->payload, drain->events + (*tail & drain->mask));

	if (!size || size > drain->head - *tail)
		return false;
	*tail += size;
	if (words->end <= ring_end)
		return true;
	drain->unwrapped.size = 0;
	buffer_put(&drain->unwrapped, words->next, (size_t)(ring_end - words->next));
	buffer_put(&drain->unwrapped, drain->events, (size_t)(words->end - ring_end));
	*words = bytes_of(drain->unwrapped.data, drain->unwrapped.size);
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

/* Encodes straight into the chunk. Returns the size of the payload, or 0 to leave the event to
 * others. */
static __attribute__((noinline)) uint64_t take_short_values(struct drain *drain,
                                                            const uint8_t *place,
                                                            const uint8_t *end, uint32_t function,
                                                            bool is_entry)
{
	struct buffer *column = &drain->task->nest.sink.writer.values;
	uint64_t size = place < end ? find_payload(&drain->payload, place) : 0;
	size_t start = begin_short_values(column);

	return end_short_values(column, start,
	                        size && size <= (uint64_t)(end - place) &&
	                                encode_into(column, drain, function,
	                                            is_entry ? encode_arguments : encode_result))
	               ? size
	               : 0;
}

static inline uint64_t take_values(struct drain *drain, const struct traced_function *functions,
                                   const uint8_t *place, const uint8_t *end, uint32_t id,
                                   bool is_entry)
{
	const struct plain_integers *plain =
		is_entry ? &functions[id].plain_arguments : &functions[id].plain_result;
	const struct ring_values *values = (const struct ring_values *)place;
	uint64_t size = ring_values_slots(plain->word_count) * RING_EVENT_SIZE;

	if (LIKELY(plain->count && size <= (uint64_t)(end - place) &&
	           values->word_count == plain->word_count))
		return put_plain_integers(&drain->task->nest.sink.writer.values, plain,
		                          values->words)
		               ? size
		               : 0;
	return take_short_values(drain, place, end, id, is_entry);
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
	buffer_free(&drain.unwrapped);
	buffer_free(&drain.encoded_bytes);
}
