#include "consume/ring_values.h"

const struct bytes *encode_with(struct drain *drain, uint32_t id, encoder encode)
{
	const struct traced_function *function =
		&drain->consumer->nest.record_filter.planner->functions.items[id];
	struct buffer *out = &drain->encoded_bytes;

	out->size = 0;
	if (!function->spec || !encode(out, function, &drain->payload, &drain->consumer->names) ||
	    out->size >= MAX_VALUES_SIZE)
		return NULL;
	drain->encoded = bytes_of(out->data, out->size);
	return &drain->encoded;
}

const struct bytes *encode_result_of(struct result_source *source, uint32_t function)
{
	return encode_with((struct drain *)source, function, encode_result);
}

/* Returns how many bytes of the ring it takes up, or 0 if that is absurd. */
static inline uint64_t find_payload(struct payload *payload, const uint8_t *place)
{
	uint64_t header = load_word(place);
	uint32_t count = (uint16_t)header;

	payload->words = bytes_of(place + sizeof(header), count * sizeof(uint64_t));
	payload->result_parts = (uint16_t)(header >> 16);
	return count <= MAX_CAPTURE_WORDS ? ring_values_slots(count) * RING_EVENT_SIZE : 0;
}

bool read_payload(struct drain *drain, uint64_t *tail)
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

struct taken_values take_other_values(struct drain *drain, uint8_t *column, const uint8_t *place,
                                      const uint8_t *end, uint32_t function, bool is_entry)
{
	uint64_t size = place < end ? find_payload(&drain->payload, place) : 0;

	if (!size || size > (uint64_t)(end - place))
		return (struct taken_values){ column, NULL };

	const struct bytes *values =
		encode_with(drain, function, is_entry ? encode_arguments : encode_result);
	if (!values || bytes_left(values) >= BURST_VALUES_PER_OP)
		return (struct taken_values){ column, NULL };
	column = store_varint(column, bytes_left(values));
	if (bytes_left(values))
		memcpy(column, values->next, bytes_left(values));
	return (struct taken_values){ column + bytes_left(values), place + size };
}

struct taken_values take_plain_integers(struct drain *drain, uint8_t *column, const uint8_t *place,
                                        const uint8_t *end, const struct plain_integers *plain)
{
	const struct ring_values *values = (const struct ring_values *)place;
	const uint8_t *after = place + ring_values_slots(plain->word_count) * RING_EVENT_SIZE;

	_Static_assert(1 + MAX_PLAIN_INTEGERS * MAX_VARINT_SIZE <= BURST_VALUES_PER_OP, "room");
	if (after > end || values->word_count != plain->word_count)
		return (struct taken_values){ 0 };
	return (struct taken_values){
		store_plain_integers(column, plain, values->words, &drain->consumer->names), after
	};
}
