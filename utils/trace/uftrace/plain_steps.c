/*
 * The reader's hot loop. It has no branch on the kind of a record, since entries and exits come in
 * no order that a CPU can predict; an exit so overwrites the frame that it ends.
 */
#include "trace/uftrace/reader.h"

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

	/* Where no depth is skipped, a record's follows from its kind. */
	struct frame *restrict frames = place->frames.items;
	const uint32_t shift = frames[first_depth - 1].depth - (uint32_t)(first_depth - 1);
	const size_t floor = frames[0].depth == shift ? 1 : first_depth;
	const size_t room = place->frames.capacity - floor;
	const struct map callees = reader->callees;
	const uint64_t latest = reader->data->latest;
	const uint32_t task = reader->task;
	size_t depth = first_depth, done = 0;
	uint64_t time = place->time;
	const uint8_t *next = bytes.next;
	const uint8_t *end = bytes.end - LOOK_AHEAD + 1;

	for (; done < count && next < end; done++) {
		uint64_t now = word_at(next), word = word_at(next + sizeof(now));
		uint64_t address = word >> ADDRESS_SHIFT, is_exit = word & 1;
		size_t position = depth - is_exit, length = 0;
		uint16_t expected = (uint16_t)((position + shift) << DEPTH_SHIFT |
		                               RECORD_MAGIC << MAGIC_SHIFT | is_exit);
		const struct callee *callee =
			(const struct callee *)(uintptr_t)map_get(&callees, address);

		if (has_values)
			expected |= word & PAYLOAD_BIT;
		if (UNLIKELY(now < time || now >= limit || (uint16_t)word != expected ||
		             position - floor >= room || !callee))
			break;
		if (has_values) {
			length = callee->payload_lengths[is_exit] & -(word / PAYLOAD_BIT & 1);
			if (UNLIKELY(length == NO_LENGTH) &&
			    (length = call_payload_length(
				     bytes_of(next + RECORD_SIZE, LARGEST_PAYLOAD),
				     callee->signature, is_exit)) == NO_LENGTH)
				break;

			const uint8_t *following = next + RECORD_SIZE + length;
			if (UNLIKELY(word_at(following) - now > latest - now ||
			             (following[sizeof(now)] >> MAGIC_SHIFT & 7) != RECORD_MAGIC))
				break;
		}

		struct frame *frame = &frames[position];
		if (UNLIKELY((frame->address ^ address) & -is_exit))
			break;

		uint64_t total = (now - frame->start) & -is_exit;
		frame[-1].children += total;
		time = now;
		if (makes_events) {
			event->time = now;
			event->start = now - total;
			event->total = total;
			event->self = total - MIN(frame->children, total);
			event->values = (const uint8_t *)((uintptr_t)(next + RECORD_SIZE) &
			                                  -(uintptr_t)(length != 0));
			event->values_size = (uint32_t)length;
			event->stack = event->flags = 0;
			event->function = callee->function;
			event->depth = (uint32_t)position;
			event->task = task;
			event++->kind = (uint8_t)is_exit;
		}
		*frame = (struct frame){ address, now, 0, callee, (uint32_t)position + shift };
		depth = position + 1 - is_exit;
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
