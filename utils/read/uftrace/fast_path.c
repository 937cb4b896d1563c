/* The reader's hot loop. */
#include "read/uftrace/reader.h"

/* In the second word of a record. */
enum {
	PAYLOAD_BIT = 1 << 2,
	MAGIC_SHIFT = 3,
	DEPTH_SHIFT = 6,
	ADDRESS_SHIFT = 16,
};

static inline uint64_t word_at(const uint8_t *place)
{
	uint64_t word;

	memcpy(&word, place, sizeof(word));
	return word;
}

/*
 * The length of the payload of `record`. Returns NO_LENGTH unless a valid record follows that
 * payload.
 */
ALWAYS_INLINE size_t payload_length(const uint8_t *record, const struct callee *callee,
                                    bool is_exit, uint64_t latest)
{
	size_t length = callee->payload_lengths[is_exit];
	uint64_t now = word_at(record);

	if (UNLIKELY(length == NO_LENGTH) &&
	    (length = call_payload_length(record + RECORD_SIZE, MAX_PAYLOAD_SIZE, callee->signature,
	                                  is_exit)) == NO_LENGTH)
		return NO_LENGTH;

	const uint8_t *following = record + RECORD_SIZE + length;
	return UNLIKELY(word_at(following) - now > latest - now ||
	                (following[sizeof(now)] >> MAGIC_SHIFT & 7) != RECORD_MAGIC)
	               ? NO_LENGTH
	               : length;
}

/* All of a record's second word but its address and PAYLOAD_BIT. */
static inline uint16_t head_of(size_t depth, bool is_exit)
{
	return (uint16_t)(depth << DEPTH_SHIFT | RECORD_MAGIC << MAGIC_SHIFT | is_exit);
}

ALWAYS_INLINE size_t run(struct uftrace_reader *reader, struct event *restrict event, size_t count,
                         bool makes_events, bool has_values)
{
	struct bookmark *place = &reader->place;
	const struct bytes bytes = look_ahead(reader);
	const size_t first_depth = place->frames.count;
	const uint64_t limit = MIN(MIN(next_kernel_event(reader), reader->next_dlopen),
	                           MIN(reader->segment->until, reader->data->latest));

	if (!first_depth || place->skipping != NOT_SKIPPING || bytes_left(&bytes) < LOOK_AHEAD)
		return 0;

	/*
	 * As long as no depth is skipped, a record's depth follows from whether it is an entry or
	 * an exit.
	 */
	struct frame *restrict frames = place->frames.items;
	const uint32_t shift = frames[first_depth - 1].depth - (uint32_t)(first_depth - 1);
	const size_t floor = frames[0].depth == shift ? 1 : first_depth;
	const size_t capacity = place->frames.capacity;
	const struct map callees = reader->callees;
	const uint64_t latest = reader->data->latest;
	const uint32_t task = reader->task;
	size_t depth = first_depth, done = 0;
	uint64_t time = place->time;
	const uint8_t *next = bytes.next;
	const uint8_t *end = bytes.end - LOOK_AHEAD + 1;

	for (; done < count && next < end; done++) {
		uint64_t now = word_at(next), word = word_at(next + sizeof(now));
		uint64_t address = word >> ADDRESS_SHIFT, total = 0, self = 0;
		uint16_t head = (uint16_t)word & (has_values ? ~PAYLOAD_BIT : ~0);
		bool is_exit = word & 1, has_payload = has_values && (word & PAYLOAD_BIT);
		const struct callee *callee;
		size_t length = 0;

		if (UNLIKELY(now < time || now >= limit))
			break;
		if (is_exit) {
			struct frame *frame = &frames[depth - 1];

			callee = frame->callee;
			if (UNLIKELY(depth <= floor || head != head_of(depth - 1 + shift, true) ||
			             frame->address != address ||
			             (has_payload &&
			              (length = payload_length(next, callee, true, latest)) ==
			                      NO_LENGTH)))
				break;
			total = now - frame->start;
			self = total - MIN(frame->children, total);
			frame[-1].children += total;
			depth--;
		} else {
			callee = (const struct callee *)(uintptr_t)map_get(&callees, address);
			if (UNLIKELY(depth == capacity || head != head_of(depth + shift, false) ||
			             !callee ||
			             (has_payload &&
			              (length = payload_length(next, callee, false, latest)) ==
			                      NO_LENGTH)))
				break;
			frames[depth] =
				(struct frame){ address, now, 0, callee, (uint32_t)depth + shift };
			depth++;
		}
		time = now;
		if (makes_events) {
			event->time = now;
			event->start = now - total;
			event->total = total;
			event->self = self;
			event->values = length ? next + RECORD_SIZE : NULL;
			event->values_size = (uint32_t)length;
			event->stack = event->flags = 0;
			event->function = callee->function;
			event->depth = (uint32_t)depth - !is_exit;
			event->task = task;
			event++->kind = is_exit;
		}
		next += RECORD_SIZE + length;
	}
	reader->call_count += (done + depth - first_depth) / 2;
	place->offset += (uint64_t)(next - bytes.next);
	place->frames.count = depth;
	place->time = time;
	return done;
}

size_t take_plain_steps(struct uftrace_reader *reader, event_list *events)
{
	size_t count = MIN(BATCH - events->count, reader->steps_left);
	struct event *next = events->items + events->count;

	if (reader->is_surveying)
		return reader->data->has_values ? run(reader, NULL, SIZE_MAX, false, true)
		                                : run(reader, NULL, SIZE_MAX, false, false);
	count = reader->data->has_values ? run(reader, next, count, true, true)
	                                 : run(reader, next, count, true, false);
	events->count += count;
	return count;
}
