/*
 * Encodings.md of parquet-format specifies these. All widths here are whole bytes, though fewer
 * bits would do: zstd then finds the patterns in which calls repeat, and packs the rest. Both CPUs
 * are little-endian, as the format is.
 */
#include "export/table/column.h"

enum {
	MINIBLOCK = 32,
	MINIBLOCKS = 4,
	BLOCK = MINIBLOCK * MINIBLOCKS,
	GROUP = 8, /* of bit-packed values */
};

void column_encoder_free(struct column_encoder *encoder)
{
	buffer_free(&encoder->data);
	buffer_free(&encoder->dictionary);
	free(encoder->entries.items);
	map_free(&encoder->by_value);
	free(encoder->indexes.items);
}

static unsigned bytes_for(uint64_t value)
{
	return value ? (unsigned)(71 - __builtin_clzll(value)) / 8 : 0;
}

static int64_t cell_at(struct cells cells, size_t row)
{
	return cells.values[cells.keys ? cells.keys[row] : row];
}

/* A base that seldom changes lets equal steps have equal bytes. */
static int64_t base_for(int64_t least_step, bool are_equal)
{
	if (are_equal || least_step < INT16_MIN)
		return least_step;
	return least_step >= 0 ? 0 : least_step >= INT8_MIN ? INT8_MIN : INT16_MIN;
}

/* Stores the low `size` bytes of each of `count` items. It may write a whole item past them. */
#define PACK(next, items, count, size)                                                             \
	do {                                                                                       \
		if ((size) == 1)                                                                   \
			for (size_t i_ = 0; i_ < (count); i_++)                                    \
				(next)[i_] = (uint8_t)(items)[i_];                                 \
		else                                                                               \
			for (size_t i_ = 0; i_ < (count); i_++)                                    \
				memcpy((next) + i_ * (size), &(items)[i_], sizeof(*(items)));      \
	} while (0)

/* The steps from values[0] to values[count]. Returns whether none of them goes down. */
static bool put_block(struct buffer *out, const int64_t *values, size_t count)
{
	const uint64_t first_step = (uint64_t)values[1] - (uint64_t)values[0];
	uint64_t steps[BLOCK], differences = 0;
	int64_t least = INT64_MAX;

	for (size_t i = 0; i < count; i++) {
		steps[i] = (uint64_t)values[i + 1] - (uint64_t)values[i];
		least = MIN(least, (int64_t)steps[i]);
		differences |= steps[i] ^ first_step;
	}

	const uint64_t base = (uint64_t)base_for(least, !differences);
	for (size_t i = count; i < BLOCK; i++)
		steps[i] = base;
	buffer_put_signed(out, (int64_t)base);
	buffer_fill(out, 0, MINIBLOCKS);
	if (!differences || out->failed || !buffer_reserve(out, sizeof(steps) + sizeof(*steps)))
		return least >= 0;

	uint8_t *next = out->data + out->size, *widths = next - MINIBLOCKS;
	for (uint64_t *first = steps; first < steps + BLOCK; first += MINIBLOCK) {
		uint64_t bits = 0;

		for (size_t i = 0; i < MINIBLOCK; i++)
			bits |= first[i] -= base;

		const size_t size = bytes_for(bits);
		*widths++ = (uint8_t)(8 * size);
		PACK(next, first, MINIBLOCK, size);
		next += MINIBLOCK * size;
	}
	out->size = (size_t)(next - out->data);
	return least >= 0;
}

/* DELTA_BINARY_PACKED. */
static void put_steps(struct column_encoder *encoder, const int64_t *values, size_t count)
{
	struct buffer *out = &encoder->data;
	int64_t least = values[0], most = values[0];

	buffer_put_varint(out, BLOCK);
	buffer_put_varint(out, MINIBLOCKS);
	buffer_put_varint(out, count);
	buffer_put_signed(out, values[0]);
	for (size_t done = 0; done < count - 1; done += BLOCK) {
		const size_t steps = MIN(count - 1 - done, BLOCK);
		const bool rises = put_block(out, values + done, steps);

		for (size_t row = done + (rises ? steps : 1); row <= done + steps; row++) {
			least = MIN(least, values[row]);
			most = MAX(most, values[row]);
		}
	}
	encoder->least = least;
	encoder->most = most;
}

static bool is_constant(struct cells cells, size_t count)
{
	return cells.keys
	               ? memcmp(cells.keys, cells.keys + 1, (count - 1) * sizeof(uint32_t)) == 0
	               : memcmp(cells.values, cells.values + 1, (count - 1) * sizeof(int64_t)) == 0;
}

/* PLAIN. */
static void put_truths(struct column_encoder *encoder, struct cells cells, size_t count)
{
	unsigned trues = 0, falses = 0;

	for (size_t first = 0; first < count; first += GROUP) {
		const size_t size = MIN(count - first, GROUP);
		unsigned bits = 0;

		for (size_t i = size; i-- > 0;)
			bits = 2 * bits + (unsigned)cell_at(cells, first + i);
		trues |= bits;
		falses |= bits ^ ((1U << size) - 1);
		buffer_put_byte(&encoder->data, (uint8_t)bits);
	}
	encoder->least = !falses;
	encoder->most = trues != 0;
}

/* The value's position in the dictionary, plus 1. 0 when memory runs out. */
static uint32_t look_up(struct column_encoder *encoder, int64_t value)
{
	uint64_t position = map_get(&encoder->by_value, (uint64_t)value);

	if (!position && ARRAY_PUSH(&encoder->entries, value) &&
	    map_set(&encoder->by_value, (uint64_t)value, encoder->entries.count))
		position = encoder->entries.count;
	return (uint32_t)position;
}

static bool find_indexes(struct column_encoder *encoder, struct cells cells, size_t count)
{
	if (!ARRAY_RESERVE(&encoder->indexes, count + GROUP))
		return false;

	uint32_t *indexes = encoder->indexes.items, *known = encoder->by_small_key;
	memset(known, 0, sizeof(encoder->by_small_key));
	for (size_t row = 0; row < count; row++) {
		const uint64_t key = cells.keys ? cells.keys[row] : (uint64_t)cells.values[row];
		uint32_t position = key < DIRECT_KEYS ? known[key] : 0;

		if (UNLIKELY(!position)) {
			if (!(position = look_up(encoder, cell_at(cells, row))))
				return false;
			if (key < DIRECT_KEYS)
				known[key] = position;
		}
		indexes[row] = position - 1;
	}
	return true;
}

/* RLE_DICTIONARY, as a single run: of one repeated index, or else bit-packed. */
static void put_indexes(struct column_encoder *encoder, size_t count)
{
	const size_t size = MAX(bytes_for(encoder->entries.count - 1), 1);
	const size_t groups = (count + GROUP - 1) / GROUP;
	uint32_t *indexes = encoder->indexes.items;
	struct buffer *out = &encoder->data;

	buffer_put_byte(out, (uint8_t)(8 * size));
	if (encoder->entries.count == 1) {
		buffer_put_varint(out, count << 1);
		buffer_put_byte(out, 0);
		return;
	}
	buffer_put_varint(out, groups << 1 | 1);
	if (!buffer_reserve(out, groups * GROUP * size + sizeof(*indexes)))
		return;

	uint8_t *next = out->data + out->size;
	memset(indexes + count, 0, (groups * GROUP - count) * sizeof(*indexes));
	for (size_t first = 0; first < count; first += GROUP) {
		uint32_t group[GROUP]; /* a copy, which the compiler knows to be apart from the
		                          output */

		memcpy(group, indexes + first, sizeof(group));
		PACK(next + first * size, group, GROUP, size);
	}
	out->size += groups * GROUP * size;
}

static bool is_less(enum column_kind kind, int64_t left, int64_t right)
{
	return kind == CELLS_OF_TEXT ? strcmp(cell_text(left), cell_text(right)) < 0 : left < right;
}

/* PLAIN. */
static void put_dictionary(struct column_encoder *encoder, enum column_kind kind)
{
	encoder->least = encoder->most = encoder->entries.items[0];
	FOR_EACH(entry, &encoder->entries) {
		encoder->least = is_less(kind, *entry, encoder->least) ? *entry : encoder->least;
		encoder->most = is_less(kind, encoder->most, *entry) ? *entry : encoder->most;
		if (kind != CELLS_OF_TEXT) {
			buffer_put(&encoder->dictionary, entry, sizeof(*entry));
			continue;
		}

		const uint32_t length = (uint32_t)strlen(cell_text(*entry));
		buffer_put(&encoder->dictionary, &length, sizeof(length));
		buffer_put(&encoder->dictionary, cell_text(*entry), length);
	}
}

bool encode_column(struct column_encoder *encoder, enum column_kind kind, struct cells cells,
                   size_t count)
{
	encoder->data.size = encoder->dictionary.size = encoder->entries.count = 0;
	if (encoder->by_value.count)
		memset(encoder->by_value.slots, 0,
		       encoder->by_value.capacity * sizeof(struct map_slot));
	encoder->by_value.count = 0;
	if (kind == CELLS_OF_STEPS) {
		put_steps(encoder, cells.values, count);
	} else if (kind == CELLS_OF_TRUTH) {
		put_truths(encoder, cells, count);
	} else {
		if (!find_indexes(encoder, cells, is_constant(cells, count) ? 1 : count))
			return false;
		put_indexes(encoder, count);
		put_dictionary(encoder, kind);
	}
	return !encoder->data.failed && !encoder->dictionary.failed;
}
