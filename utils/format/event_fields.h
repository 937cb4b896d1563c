/*
 * The data of an event is a list of fields. They are stored as the arguments of its pseudo
 * function, whose signature has a label for each.
 */
#pragma once

#include "base/pool.h"
#include "format/value.h"
#include "protocol/counter_sample.h"

/* For a label: so large a number of the kernel is likely to be an address. */
#define HEX_FROM (1ULL << 40)

struct event_field {
	struct label label;
	enum value_format format; /* VALUE_STRUCT if the value cannot be recorded */
	uint32_t size;            /* of a number */
	bool is_array;            /* of such numbers, with any length */
};

/* The labels' units must outlast the signature. NULL when memory runs out. */
const struct signature *signature_of_fields(struct pool *pool, const struct event_field *fields,
                                            size_t count);

/* Only the field's size counts of `word`, which holds an integer or the bits of a float. */
void encode_number_field(struct buffer *out, const struct event_field *field, uint64_t word);

/* For a string or an array. */
void encode_bytes_field(struct buffer *out, struct bytes bytes);

/*
 * The fields of a counter sample, or of the difference of two: the numbers that were read, and for
 * the difference of hardware counters one more that says how they compare.
 */
struct sample_fields {
	struct event_field fields[MAX_NUMBERS_READ];
	size_t number_count, count;
};

struct sample_fields fields_of_sample(enum counter_kind kind, bool is_difference);
