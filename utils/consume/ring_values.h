/* The values that follow an event in a ring, on their way into a chunk. */
#pragma once

#include "consume/consumer.h"
#include "consume/payload.h"

typedef bool (*encoder)(struct buffer *out, const struct traced_function *function,
                        const struct payload *payload, struct address_names *names);

struct drain {
	struct result_source results; /* first */
	struct consumer *consumer;
	const uint8_t *events;
	uint64_t mask, head;
	bool may_await_threads; /* it may stop at an event that could depend on an unknown thread */
	bool awaits_time;       /* it has stopped at untimed events whose time is not yet known */
	bool takes_all;         /* it never does */
	bool is_parallel;       /* other rings are being drained meanwhile */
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
const struct bytes *encode_with(struct drain *drain, uint32_t id, encoder encode);
const struct bytes *encode_result_of(struct result_source *source, uint32_t function);

struct taken_values {
	uint8_t *column;           /* the new end of the burst's */
	const uint8_t *next_event; /* NULL if the values are left to others */
};

/* The column is NULL if they are not that plain after all. */
struct taken_values take_plain_integers(struct drain *drain, uint8_t *column, const uint8_t *place,
                                        const uint8_t *end, const struct plain_integers *plain);
struct taken_values take_other_values(struct drain *drain, uint8_t *column, const uint8_t *place,
                                      const uint8_t *end, uint32_t function, bool is_entry);

/* Encodes the payload at `*place` straight into the chunk, and moves that past it. */
ALWAYS_INLINE bool take_values(struct drain *drain, struct burst *burst, const uint8_t **place,
                               const uint8_t *end, const struct traced_function *functions,
                               uint32_t id, bool is_entry)
{
	const struct plain_integers *plain =
		is_entry ? &functions[id].plain_arguments : &functions[id].plain_result;
	const struct ring_values *values = (const struct ring_values *)*place;
	const uint8_t *after = *place + RING_EVENT_SIZE;

	/* With a size that is constant, the CPU can go on to the next event at once. */
	if (LIKELY(plain->is_single && after <= end && values->word_count == 1)) {
		burst->values = store_single_integer(burst->values, plain, values->words[0]);
		*place = after;
		return true;
	}

	struct taken_values taken = { 0 };
	if (LIKELY(plain->count))
		taken = take_plain_integers(drain, burst->values, *place, end, plain);
	if (UNLIKELY(!taken.column))
		taken = take_other_values(drain, burst->values, *place, end, id, is_entry);
	burst->values = taken.column;
	*place = taken.next_event;
	return taken.next_event;
}
