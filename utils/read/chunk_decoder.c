#include <zstd.h>

#include "base/bytes.h"
#include "format/block.h"
#include "read/chunk_decoder_private.h"

enum {
	BATCH = 256,
	MIN_OPEN_CALL = 5
};

struct decoder *chunk_decoder_create(struct trace *trace, struct chunk_range span)
{
	struct chunk_decoder *decoder = calloc(1, sizeof(*decoder));

	if (!decoder || !ARRAY_EXTEND(&decoder->stacks, 1)) {
		free(decoder);
		return NULL;
	}
	decoder->trace = trace;
	decoder->span = span;
	decoder->is_at_seam = span.first_chunk > 0;
	return &decoder->base;
}

void chunk_decoder_free(struct decoder *base)
{
	struct chunk_decoder *decoder = (struct chunk_decoder *)base;

	FOR_EACH(stack, &decoder->stacks)
		free(stack->calls.items);
	for (size_t i = 0; i < COLUMN_COUNT; i++)
		buffer_free(&decoder->unpacked[i]);
	buffer_free(&decoder->body);
	free(decoder->stacks.items);
	free(decoder->weights);
	free(decoder->dictionary.items);
	free(decoder);
}

const struct call_stack *chunk_decoder_stack(struct decoder *base, uint64_t *time)
{
	const struct chunk_decoder *decoder = (struct chunk_decoder *)base;

	*time = decoder->time;
	return running_stack(decoder);
}

static void add_event(struct chunk_decoder *decoder, event_list *events, struct event event,
                      unsigned flags)
{
	event.flags |= (uint16_t)flags;
	decoder->is_out_of_memory |= !ARRAY_PUSH(events, event);
}

static void add_gap(struct chunk_decoder *decoder, event_list *events, uint64_t since,
                    uint64_t count)
{
	const struct call_stack *stack = running_stack(decoder);

	add_event(decoder, events,
	          (struct event){ .time = decoder->time,
	                          .start = since,
	                          .total = count,
	                          .depth = (uint32_t)stack->calls.count,
	                          .stack = stack->id,
	                          .task = decoder->span.task,
	                          .kind = EVENT_GAP },
	          0);
}

static void close_calls(struct chunk_decoder *decoder, event_list *events, size_t depth,
                        unsigned flags)
{
	struct call_stack *stack = running_stack(decoder);

	while (stack->calls.count > depth) {
		add_event(decoder, events,
		          event_for(decoder, stack, stack->calls.count - 1, EVENT_EXIT,
		                    decoder->time),
		          flags);
		call_stack_pop(stack, decoder->time);
	}
}

void suspend_calls(struct chunk_decoder *decoder, event_list *events, unsigned flags)
{
	const struct call_stack *stack = running_stack(decoder);

	for (size_t depth = stack->calls.count; depth-- > 0;)
		add_event(decoder, events,
		          event_for(decoder, stack, depth, EVENT_EXIT, decoder->time),
		          EVENT_SUSPENDED | flags);
}

static void reopen_calls(struct chunk_decoder *decoder, event_list *events, size_t depth,
                         unsigned flags)
{
	const struct call_stack *stack = running_stack(decoder);

	for (; depth < stack->calls.count; depth++)
		add_event(decoder, events,
		          event_for(decoder, stack, depth, EVENT_ENTRY, decoder->time),
		          EVENT_REOPENED | flags);
}

static bool read_open_call(struct chunk_decoder *decoder, struct call_stack *stack, uint64_t time)
{
	struct bytes *details = &decoder->columns[COLUMN_DETAILS];
	struct open_call call = { .function = bytes_below(details,
		                                          decoder->chunk->header.function_limit) };

	call.flags = bytes_below(details, CALL_FLAGS + 1);
	call.start = time - (uint64_t)bytes_signed(details);
	call.origin = time - stack->paused - bytes_varint(details);
	call.children = bytes_varint(details);
	if (details->failed)
		return false;
	decoder->is_out_of_memory |= !ARRAY_PUSH(&stack->calls, call);
	return !decoder->is_out_of_memory;
}

/* Adds it to the chunk's stacks. */
static bool read_stack(struct chunk_decoder *decoder, uint64_t time)
{
	struct bytes *details = &decoder->columns[COLUMN_DETAILS];
	struct call_stack stack = { .id = bytes_below(details, 1ULL << 32), .suspended_at = time };
	size_t depth =
		bytes_below(details, MIN(MAX_DEPTH, bytes_left(details) / MIN_OPEN_CALL) + 1);

	while (stack.calls.count < depth && read_open_call(decoder, &stack, time))
		continue;
	if (!details->failed && stack.calls.count == depth && ARRAY_PUSH(&decoder->stacks, stack))
		return true;
	free(stack.calls.items);
	return false;
}

static bool unpack_columns(struct chunk_decoder *decoder)
{
	struct bytes body = bytes_of(decoder->body.data, decoder->body.size);

	for (size_t i = 0; i < COLUMN_COUNT; i++) {
		if (i >= COLUMN_WEIGHTS && !bytes_left(&body)) {
			decoder->columns[i] = bytes_of(NULL, 0);
			continue;
		}

		size_t size = bytes_fixed(&body, 4), packed_size = bytes_fixed(&body, 4);
		struct bytes stored = bytes_take(&body, packed_size ? packed_size : size);
		struct buffer *unpacked = &decoder->unpacked[i];

		decoder->columns[i] = stored;
		if (!packed_size)
			continue;
		if (body.failed || !frame_may_hold(stored.next, packed_size, size) ||
		    !buffer_reserve(unpacked, size) ||
		    ZSTD_decompress(unpacked->data, size, stored.next, packed_size) != size)
			return false;
		decoder->columns[i] = bytes_of(unpacked->data, size);
	}

	/* The ops of a run have no times. */
	size_t op_count = bytes_left(&decoder->columns[COLUMN_OPS]);
	size_t time_count = bytes_left(&decoder->columns[COLUMN_TIMES]);
	return !body.failed &&
	       (time_count == op_count ||
	        (time_count < op_count && bytes_left(&decoder->columns[COLUMN_RUNS])));
}

static bool read_dictionary(struct chunk_decoder *decoder)
{
	struct bytes *column = &decoder->columns[COLUMN_DICTIONARY];

	decoder->dictionary.count = 0;
	while (bytes_left(column) && decoder->dictionary.count < DICTIONARY_LIMIT)
		if (!ARRAY_PUSH(&decoder->dictionary,
		                bytes_below(column, 2ULL * decoder->chunk->header.function_limit)))
			return false;
	return !column->failed;
}

/* The table is as long as the ids go, and only the pages of the functions in use take memory. */
static bool read_weights(struct chunk_decoder *decoder)
{
	struct bytes *column = &decoder->columns[COLUMN_WEIGHTS];
	size_t limit = decoder->chunk->header.function_limit;

	decoder->pauses = pauses_so_far(decoder);
	decoder->untimed = (struct run_progress){ 0 };
	if (bytes_left(&decoder->columns[COLUMN_RUNS]) && decoder->weight_count <= limit) {
		free(decoder->weights);
		decoder->weights = calloc(limit + 1, sizeof(*decoder->weights));
		decoder->weight_count = decoder->weights ? limit + 1 : 0;
		decoder->is_out_of_memory |= !decoder->weights;
	}
	while (bytes_left(column) && limit < decoder->weight_count) {
		uint32_t function = bytes_below(column, limit);

		decoder->weights[function] = (uint16_t)bytes_below(column, MAX_WEIGHT + 1);
	}
	return !column->failed && !decoder->is_out_of_memory;
}

static bool read_body(struct chunk_decoder *decoder, struct chunk *chunk)
{
	if (chunk->body) {
		decoder->body.size = 0;
		buffer_put(&decoder->body, chunk->body, chunk->header.size);
	} else if (!block_read_body(decoder->trace->files.items[chunk->file].descriptor,
	                            chunk->offset, &chunk->header, &decoder->body)) {
		chunk->is_damaged = true;
	}
	return !chunk->is_damaged;
}

void drop_chunk(struct chunk_decoder *decoder)
{
	decoder->chunk->is_damaged = true;
	decoder->columns[COLUMN_OPS] = bytes_of(NULL, 0);
}

/* Goes over to the stack that the chunk starts with. After a gap it may differ from the last one.
 */
static void adopt_first_stack(struct chunk_decoder *decoder, event_list *events)
{
	const struct block_header *header = &decoder->chunk->header;
	const struct call_stack *old = running_stack(decoder);
	struct call_stack new = ARRAY_LAST(&decoder->stacks);
	uint64_t last_time = decoder->time;
	size_t same = 0;

	while (old->id == new.id && same < MIN(old->calls.count, new.calls.count) &&
	       old->calls.items[same].function == new.calls.items[same].function &&
	       old->calls.items[same].start == new.calls.items[same].start)
		same++;
	close_calls(decoder, events, same, CALL_UNFINISHED);
	decoder->time = header->first_time;
	if (!decoder->is_at_seam && header->sequence != decoder->expected_sequence)
		add_gap(decoder, events, last_time, 0);

	decoder->stacks.count--;
	FOR_EACH(stack, &decoder->stacks)
		free(stack->calls.items);
	decoder->stacks.items[0] = new;
	decoder->stacks.count = 1;
	decoder->running = 0;
	reopen_calls(decoder, events, same, decoder->is_at_seam ? EVENT_SEAM : 0);
	decoder->is_at_seam = false;
	decoder->expected_sequence = header->sequence + 1;
}

bool open_chunk(struct chunk_decoder *decoder, struct chunk *chunk, event_list *events)
{
	decoder->chunk = chunk;
	if (!read_body(decoder, chunk) || !unpack_columns(decoder) || !read_dictionary(decoder) ||
	    !read_weights(decoder) || !read_stack(decoder, chunk->header.first_time)) {
		drop_chunk(decoder);
		return false;
	}
	adopt_first_stack(decoder, events);
	return true;
}

/*
 * The calls still open are the next span's to count. If a gap comes first, that span cannot know of
 * those that ended in it, so they are closed here.
 */
static void finish_span(struct chunk_decoder *decoder, event_list *events)
{
	const struct trace_task *task = &decoder->trace->tasks.items[decoder->span.task];
	bool continues = false;

	for (size_t next = decoder->span.end_chunk; !continues && next < task->chunks.count;
	     next++) {
		struct chunk *chunk = &task->chunks.items[next];

		if (!running_stack(decoder)->calls.count)
			break;
		continues = (chunk->header.sequence == decoder->expected_sequence &&
		             read_body(decoder, chunk)) ||
		            open_chunk(decoder, chunk, events);
	}
	if (continues)
		suspend_calls(decoder, events, EVENT_SEAM);
	else
		close_calls(decoder, events, 0, CALL_UNFINISHED);
	decoder->columns[COLUMN_OPS] = bytes_of(NULL, 0);
	decoder->has_finished = true;
}

static bool switch_stack(struct chunk_decoder *decoder, event_list *events, bool is_new)
{
	struct bytes *details = &decoder->columns[COLUMN_DETAILS];

	if (is_new && !read_stack(decoder, decoder->time))
		return false;

	size_t slot =
		is_new ? decoder->stacks.count - 1 : bytes_below(details, decoder->stacks.count);
	suspend_calls(decoder, events, 0);
	call_stack_switch(running_stack(decoder), &decoder->stacks.items[slot], decoder->time);
	decoder->running = slot;
	reopen_calls(decoder, events, 0, 0);
	return true;
}

static bool decode_earlier_entry(struct chunk_decoder *decoder, event_list *events)
{
	struct call_stack *stack = running_stack(decoder);

	if (!read_open_call(decoder, stack, decoder->time))
		return false;
	if (ARRAY_LAST(&stack->calls).flags & CALL_UNTIMED)
		call_stack_adjust(stack);

	struct event event =
		event_for(decoder, stack, stack->calls.count - 1, EVENT_ENTRY, decoder->time);
	set_values(&event, take_values(decoder));
	add_event(decoder, events, event, event.flags & CALL_INHERITED ? EVENT_REOPENED : 0);
	return true;
}

static bool decode_exit(struct chunk_decoder *decoder, unsigned op, event_list *events)
{
	struct call_stack *stack = running_stack(decoder);
	unsigned flags = op == OP_EXIT_WITH_FLAGS
	                         ? bytes_below(&decoder->columns[COLUMN_DETAILS], CALL_FLAGS + 1)
	                         : 0;

	if (!stack->calls.count)
		return false;
	if (flags & CALL_UNTIMED)
		call_stack_adjust(stack);
	close_calls(decoder, events, stack->calls.count - 1, flags);
	if (op == OP_EXIT_WITH_VALUES && !decoder->is_out_of_memory)
		set_values(&ARRAY_LAST(events), take_values(decoder));
	return true;
}

static bool decode_pause(struct chunk_decoder *decoder)
{
	uint64_t length = bytes_varint(&decoder->columns[COLUMN_DETAILS]);

	running_stack(decoder)->paused += length;
	decoder->pauses += length;
	return true;
}

static bool begin_untimed_run(struct chunk_decoder *decoder)
{
	struct bytes *runs = &decoder->columns[COLUMN_RUNS];
	struct call_stack *stack = running_stack(decoder);
	struct untimed_run run = { .op_count = bytes_below(runs, MAX_RUN_OPS + 1) };

	run.scale = bytes_below(runs, 1ULL << 32);
	run.hook_time = bytes_below(runs, 1ULL << 32);
	decoder->pauses = pauses_so_far(decoder);
	decoder->untimed = (struct run_progress){ run, .origin = decoder->time - stack->paused,
		                                  .paused = stack->paused };
	call_stack_adjust(stack);
	return stack->calls.count && run.op_count <= bytes_left(&decoder->columns[COLUMN_OPS]);
}

static bool decode_rare_op(struct chunk_decoder *decoder, unsigned op, event_list *events)
{
	struct bytes *details = &decoder->columns[COLUMN_DETAILS];

	switch (op) {
	case OP_EXIT:
	case OP_EXIT_WITH_VALUES:
	case OP_EXIT_WITH_FLAGS:
		return decode_exit(decoder, op, events);
	case OP_ENTRY_EARLIER:
		return decode_earlier_entry(decoder, events);
	case OP_PAUSE:
		return decode_pause(decoder);
	case OP_NEW_STACK:
	case OP_KNOWN_STACK:
		return switch_stack(decoder, events, op == OP_NEW_STACK);
	case OP_LOST:
		add_gap(decoder, events, decoder->time, bytes_varint(details));
		return true;
	case OP_UNTIMED_RUN:
		return begin_untimed_run(decoder);
	case OP_EXTENSION:
		bytes_take(details, bytes_varint(details));
		return true;
	default:
		return false;
	}
}

/* The function id, doubled, plus 1 if values follow. UINT32_MAX if there is no such entry. */
static uint32_t rare_entry_key(struct chunk_decoder *decoder, unsigned op)
{
	struct bytes *wide = &decoder->columns[COLUMN_WIDE_OPS];

	if (op == OP_ENTRY_BY_ID)
		return bytes_below(wide, 2ULL * decoder->chunk->header.function_limit);
	if (op < FIRST_WIDE_ENTRY)
		return UINT32_MAX;

	size_t position = SHORT_ENTRIES + (op - FIRST_WIDE_ENTRY) * 256 + bytes_byte(wide);
	return position < decoder->dictionary.count ? decoder->dictionary.items[position]
	                                            : UINT32_MAX;
}

/* Field by field, since a whole struct would be built on the stack and copied. */
ALWAYS_INLINE void set_plain_event(struct event *event, const struct event *blank,
                                   enum event_kind kind, uint64_t time, size_t depth,
                                   uint64_t flags)
{
	_Static_assert(offsetof(struct event, flags) == offsetof(struct event, values_size) + 6 &&
	                       __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
	               "values_size, kind and flags take one store");
	const uint64_t tail = (uint64_t)kind << 32 | flags << 48;

	memcpy(&event->values, &blank->values,
	       offsetof(struct event, function) - offsetof(struct event, values));
	event->time = time;
	event->depth = (uint32_t)depth;
	memcpy((char *)event + offsetof(struct event, values_size), &tail, sizeof(tail));
}

/* Decodes entries and plain exits, and returns how many ops that was: every reader's hot loop. */
static __attribute__((noinline)) size_t decode_plain_ops(struct chunk_decoder *decoder,
                                                         struct event *restrict event, size_t count)
{
	const uint8_t *ops = decoder->columns[COLUMN_OPS].next + count,
		      *deltas = decoder->columns[COLUMN_TIMES].next + count;
	const uint32_t *dictionary = decoder->dictionary.items;
	const size_t short_entries = MIN(decoder->dictionary.count, SHORT_ENTRIES);
	struct call_stack *stack = running_stack(decoder);
	const size_t capacity = stack->calls.capacity;
	const struct event blank = { .stack = stack->id, .task = decoder->span.task };
	const uint64_t paused = stack->paused, pauses = pauses_so_far(decoder);
	size_t depth = stack->calls.count;
	struct open_call *restrict call = stack->calls.items + depth;
	uint64_t time = decoder->time;
	ptrdiff_t at = -(ptrdiff_t)count;

	for (; at < 0; at++, event++) {
		size_t op = ops[at], key = op;

		if (op <= OP_EXIT_WITH_VALUES) {
			if (UNLIKELY(depth <= 1))
				break;
			time += time_step(decoder, deltas[at]);
			set_plain_event(event, &blank, EVENT_EXIT, time, --depth, call[-1].flags);
			call--;

			uint64_t total = time - paused - call->origin;
			event->start = call->start;
			event->total = total;
			event->self = total - MIN(call->children, total);
			event->function = call->function;
			call[-1].children += total;
		} else {
			if (UNLIKELY(depth == capacity))
				break;
			if (LIKELY(op - FIRST_SHORT_ENTRY < short_entries))
				key = dictionary[op - FIRST_SHORT_ENTRY];
			else if ((key = rare_entry_key(decoder, op)) == UINT32_MAX)
				break;
			time += time_step(decoder, deltas[at]);
			set_plain_event(event, &blank, EVENT_ENTRY, time, depth++, 0);
			event->start = time;
			event->total = pauses;
			event->function = key >> 1;
			*call++ = (struct open_call){ time, time - paused, 0, key >> 1, 0 };
		}
		if (UNLIKELY(key & 1))
			set_values(event, take_values(decoder));
	}
	stack->calls.count = depth;
	decoder->time = time;
	return count + (size_t)at;
}

/* As decode_plain_ops(), in an untimed run. There it stops early only where the stack is full. */
static __attribute__((noinline)) size_t
decode_untimed_ops(struct chunk_decoder *decoder, struct event *restrict event, size_t count)
{
	const uint8_t *ops = decoder->columns[COLUMN_OPS].next + count;
	const uint32_t *dictionary = decoder->dictionary.items;
	const uint16_t *weights = decoder->weights;
	const size_t short_entries = MIN(decoder->dictionary.count, SHORT_ENTRIES);
	struct call_stack *stack = running_stack(decoder);
	const struct event blank = { .stack = stack->id, .task = decoder->span.task };
	struct run_progress *untimed = &decoder->untimed;
	const struct untimed_run run = untimed->run;
	const size_t capacity = stack->calls.capacity;
	const uint64_t origin = untimed->origin, other_pauses = decoder->pauses - untimed->paused;
	size_t depth = stack->calls.count;
	struct open_call *restrict call = stack->calls.items + depth;
	ptrdiff_t at = -(ptrdiff_t)count;

	/* Both count in parts of a nanosecond. */
	uint64_t scaled = untimed->scaled;
	uint64_t paused =
		(untimed->paused << HOOK_TIME_BITS) + (uint64_t)untimed->ops * run.hook_time;

	for (; at < 0; at++, event++) {
		size_t op = ops[at], key;
		uint64_t turn = (uint64_t)weights[call[-1].function] * run.scale;

		if (op == OP_EXIT) {
			if (UNLIKELY(depth == 1))
				break;
			scaled += turn;
			paused += run.hook_time;
			call--;

			uint64_t clock = origin + (scaled >> SCALE_BITS),
				 total = clock - call->origin;
			set_plain_event(event, &blank, EVENT_EXIT,
			                clock + (paused >> HOOK_TIME_BITS), --depth,
			                call->flags | CALL_UNTIMED);
			event->start = call->start;
			event->total = total;
			event->self = total - MIN(call->children, total);
			event->function = call->function;
			call[-1].children += total;
		} else {
			if (UNLIKELY(depth == capacity))
				break;
			if (LIKELY(op - FIRST_SHORT_ENTRY < short_entries))
				key = dictionary[op - FIRST_SHORT_ENTRY];
			else if ((key = rare_entry_key(decoder, op)) == UINT32_MAX)
				break;
			scaled += turn;
			paused += run.hook_time;

			uint64_t clock = origin + (scaled >> SCALE_BITS);
			uint64_t time = clock + (paused >> HOOK_TIME_BITS);
			set_plain_event(event, &blank, EVENT_ENTRY, time, depth++, CALL_UNTIMED);
			event->start = time;
			event->total = other_pauses + (paused >> HOOK_TIME_BITS);
			event->function = key >> 1;
			*call++ = (struct open_call){ time, clock, 0, key >> 1, CALL_UNTIMED };
		}
	}
	untimed->scaled = scaled;
	untimed->ops += (uint32_t)(count + (size_t)at);
	stack->paused = paused >> HOOK_TIME_BITS;
	stack->calls.count = depth;
	decoder->time = origin + (scaled >> SCALE_BITS) + stack->paused;
	return count + (size_t)at;
}

bool decode_ops(struct chunk_decoder *decoder, event_list *events, size_t most)
{
	struct bytes *columns = decoder->columns;
	struct call_stack *stack = running_stack(decoder);
	size_t left_in_run = decoder->untimed.run.op_count - decoder->untimed.ops;
	size_t count = MIN(left_in_run ? left_in_run
	                               : MIN(bytes_left(&columns[COLUMN_OPS]),
	                                     bytes_left(&columns[COLUMN_TIMES])),
	                   most);

	if (!count)
		return false;
	if (!ARRAY_RESERVE(&stack->calls, stack->calls.count + 1)) {
		decoder->is_out_of_memory = true;
		return true;
	}

	size_t done = (left_in_run ? decode_untimed_ops : decode_plain_ops)(
		decoder, events->items + events->count, count);
	events->count += done;
	columns[COLUMN_OPS].next += done;
	columns[COLUMN_TIMES].next += left_in_run ? 0 : done;
	if (done < count && stack->calls.count < stack->calls.capacity) {
		decoder->time += time_step(decoder, bytes_byte(&columns[COLUMN_TIMES]));
		if (left_in_run ||
		    !decode_rare_op(decoder, bytes_byte(&columns[COLUMN_OPS]), events))
			return false;
	}
	for (size_t i = 0; i < COLUMN_COUNT; i++)
		if (columns[i].failed)
			return false;
	return running_stack(decoder)->calls.count <= MAX_DEPTH;
}

bool chunk_decoder_read(struct decoder *base, event_list *events)
{
	struct chunk_decoder *decoder = (struct chunk_decoder *)base;
	struct trace_task *task = &decoder->trace->tasks.items[decoder->span.task];

	events->count = 0;
	decoder->is_out_of_memory |= !ARRAY_RESERVE(events, BATCH);
	while (events->count < BATCH && !decoder->has_finished && !decoder->is_out_of_memory) {
		if (bytes_left(&decoder->columns[COLUMN_OPS])) {
			if (!decode_ops(decoder, events, BATCH - events->count))
				drop_chunk(decoder);
		} else if (events->count) {
			break; /* their values lie in this chunk */
		} else if (decoder->span.first_chunk < decoder->span.end_chunk) {
			struct chunk *chunk = &task->chunks.items[decoder->span.first_chunk++];

			progress_advance(base->progress, chunk->header.size);
			open_chunk(decoder, chunk, events);
		} else {
			finish_span(decoder, events);
		}
	}
	return !decoder->is_out_of_memory;
}
