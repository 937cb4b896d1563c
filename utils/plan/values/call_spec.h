/* Which values of a call are recorded, and where they are found. */
#pragma once

#include "abi.h"
#include "base/array.h"
#include "base/pool.h"
#include "symbols/value_type.h"

struct placed_value {
	struct value_type *type; /* NULL for a result that is not recorded */
	struct place places[MAX_PLACES];
	uint8_t place_count;
	bool is_by_reference; /* the place holds the value's address */

	/* Set by settle_capture(): the runtime gives so many words, and then perhaps blobs. */
	uint8_t plain_words;
	bool has_blob;
};

struct call_spec {
	struct placed_value *arguments;
	struct placed_value result;
	struct signature signature;
	unsigned result_parts;
};

/* Such as an argument that the compiler has removed. */
static inline bool is_unknown_argument(const struct placed_value *argument)
{
	return argument->type->format == VALUE_STRUCT && !argument->place_count &&
	       !argument->has_blob;
}

enum {
	MAX_PLAIN_INTEGERS = 6
};

/* Values that are all integers or addresses in registers, in a form that is quick to encode. */
struct plain_integers {
	uint8_t count; /* 0 if they are not of that kind */
	uint8_t word_count;
	bool is_single;    /* both are 1, and it is no address */
	uint8_t addresses; /* a bit for each that may have a name */
	uint8_t unknown;   /* a bit for each that has no place */
	uint8_t words[MAX_PLAIN_INTEGERS];
	uint8_t unused_bits[MAX_PLAIN_INTEGERS];
};

/* `word_count` is how many registers the runtime gives for them. */
struct plain_integers plain_integers_of(const struct placed_value *values, size_t count,
                                        unsigned word_count);

typedef ARRAY(struct capture) capture_list;

/* For a value of which only the format is known. A struct counts as integers. */
struct passing passing_of_format(const struct value_type *type);
void place_result_by_format(struct placed_value *result);

enum {
	MAX_INNER_STRINGS = 8
};

/* The first std::strings in the part of a struct that is recorded. */
struct inner_strings {
	struct inner_string {
		const struct value_type *type;
		uint32_t offset;
	} items[MAX_INNER_STRINGS];
	unsigned count;
};

/* For the type of a value with a blob. */
struct inner_strings inner_strings_of(const struct value_type *type);

void settle_capture(struct placed_value *argument);

/* False when memory runs out. */
bool add_captures(capture_list *captures, const struct placed_value *argument, uint32_t max_string);

/* The enum result_part that has a result's blob, or all those that have its words. */
unsigned result_parts_of(const struct placed_value *result);

/*
 * If all known arguments are single integer registers, the runtime takes the first so many as they
 * are, which its assembly can do. Otherwise 0.
 */
unsigned leading_registers_of(const struct call_spec *spec);
