/* From the words that the runtime captured to the values that are stored. The words are untrusted.
 */
#pragma once

#include "plan/call_spec.h"
#include "record/image.h"
#include "trace/values.h"

/* The words may lie in the ring, where the program can change them: each is read once. */
struct payload {
	struct bytes words;
	uint32_t result_parts;
};

void read_blob(struct bytes *words, struct value *value);

/* These append to `out`, and return false if the words do not fit the spec. */
bool encode_arguments(struct buffer *out, const struct traced_function *function,
                      const struct payload *payload, const struct image *image);
bool encode_result(struct buffer *out, const struct traced_function *function,
                   const struct payload *payload, const struct image *image);

/* What the two above and put_values() would make of plain integers, in a tenth of the time. */
static inline bool put_plain_integers(struct buffer *column, const struct plain_integers *plain,
                                      const uint64_t *words)
{
	if (!buffer_reserve(column, 1 + MOST_PLAIN_INTEGERS * MAX_VARINT_SIZE))
		return false;

	uint8_t *start = column->data + column->size, *next = start + 1;
	for (unsigned i = 0, count = plain->count; i < count; i++)
		next = store_varint(
			next, zigzag((int64_t)(words[plain->words[i]] << plain->unused_bits[i]) >>
		                     plain->unused_bits[i]));
	column->size += (size_t)(next - start);
	*start = (uint8_t)(next - start - 1);
	return true;
}
