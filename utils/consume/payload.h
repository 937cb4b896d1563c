/* From the words that the runtime captured to the values that are stored. The words are untrusted.
 */
#pragma once

#include "consume/address_names.h"
#include "format/value.h"
#include "plan/values/call_spec.h"

/* The words may lie in the ring, where the program can change them: each is read once. */
struct payload {
	struct bytes words;
	uint32_t result_parts;
};

void read_blob(struct bytes *words, struct value *value);

/* These append to `out`, and return false if the words do not fit the spec. */
bool encode_arguments(struct buffer *out, const struct traced_function *function,
                      const struct payload *payload, struct address_names *names);
bool encode_result(struct buffer *out, const struct traced_function *function,
                   const struct payload *payload, struct address_names *names);

static inline uint64_t plain_integer(uint64_t word, unsigned unused_bits)
{
	return zigzag((int64_t)(word << unused_bits) >> unused_bits);
}

/* No name, as encode_value() stores it, and then the address. */
static inline uint8_t *store_nameless_address(uint8_t *next, uint64_t address)
{
	/* Nearly all addresses of a process take seven bytes, which can be spread out at once. */
	if (UNLIKELY(address - (1ULL << 42) >= (1ULL << 49) - (1ULL << 42))) {
		*next = 1;
		return store_varint(next + 1, address);
	}
	address += (address & 0x00fffffff0000000) * 15;
	address += (address & 0x0fffc0000fffc000) * 3;
	address += address & 0x3f803f803f803f80;
	address = address << 8 | 0x0080808080808001;
	memcpy(next, &address, sizeof(address));
	return next + sizeof(address);
}

/*
 * What the two above and put_values() would make of plain integers, in a tenth of the time. Returns
 * the end, or NULL if an address may have a name.
 */
static inline uint8_t *store_plain_integers(uint8_t *restrict start,
                                            const struct plain_integers *plain,
                                            const uint64_t *words,
                                            const struct address_names *names)
{
	uint8_t *next = start + 1;

	if (plain->addresses && !are_gaps_current(names))
		return NULL;
	for (unsigned i = 0, addresses = plain->addresses; i < plain->count; i++, addresses >>= 1) {
		uint64_t word = words[plain->words[i]];

		if (addresses & 1) {
			/* With its top bit set it would take more room than an integer. */
			if (UNLIKELY((int64_t)word < 0 || !is_in_a_gap(names, word)))
				return NULL;
			next = store_nameless_address(next, word);
		} else if (UNLIKELY(plain->unknown >> i & 1)) {
			*next++ = 1; /* no bytes */
		} else {
			next = store_varint(next, plain_integer(word, plain->unused_bits[i]));
		}
	}
	*start = (uint8_t)(next - start - 1);
	return next;
}

/* The same for one of them. Most are small. */
static inline uint8_t *store_single_integer(uint8_t *start, const struct plain_integers *plain,
                                            uint64_t word)
{
	uint64_t number = plain_integer(word, plain->unused_bits[0]);

	if (LIKELY(number < 0x80)) {
		start[0] = 1;
		start[1] = (uint8_t)number;
		return start + 2;
	}

	uint8_t *end = store_varint(start + 1, number);
	*start = (uint8_t)(end - start - 1);
	return end;
}
