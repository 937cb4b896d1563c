/* The values that follow an event in a ring, on their way into a chunk. */
#pragma once

#include "record/recorder.h"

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

static inline uint64_t load_word(const uint8_t *place)
{
	return __atomic_load_n((const uint64_t *)place, __ATOMIC_RELAXED);
}

/* Finds the payload at `*tail`, and moves that past it. False if it is absurd. */
bool read_payload(struct drain *drain, uint64_t *tail);

/* Of that payload. NULL if it does not fit the function. */
const struct bytes *encode_with(struct drain *drain, uint32_t function, encoder encode);
const struct bytes *encode_result_of(struct result_source *source, uint32_t function);

/* These encode straight into the chunk. They return the size of the payload, or 0 to leave the
 * event to others. */
uint64_t take_short_values(struct drain *drain, const uint8_t *place, const uint8_t *end,
                           uint32_t function, bool is_entry);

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
