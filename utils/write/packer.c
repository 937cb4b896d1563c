#define ZSTD_STATIC_LINKING_ONLY /* for the name of ZSTD_c_literalCompressionMode */
#include "write/packer.h"

#include "base/bytes.h"

enum {
	VECTOR_SIZE = 16,
	MAX_KEY_SIZE = 4, /* as a varint */
	WORTH_COMPRESSING = 64,
	NO_MATCHES_LEVEL = -100000,
};

struct packer *packer_create(void)
{
	struct packer *packer = calloc(1, sizeof(*packer));

	if (packer && (packer->compressor = ZSTD_createCCtx()))
		return packer;
	free(packer);
	return NULL;
}

void packer_free(struct packer *packer)
{
	ZSTD_freeCCtx(packer->compressor);
	buffer_free(&packer->block);
	buffer_free(&packer->body);
	for (size_t i = 0; i < COLUMN_COUNT; i++)
		buffer_free(&packer->columns[i]);
	free(packer->dictionary_slots.items);
	free(packer);
}

/* A frame that zstd skips, of at least so many bytes. */
static void put_padding(struct buffer *out, size_t size)
{
	const uint32_t header[] = { ZSTD_MAGIC_SKIPPABLE_START, (uint32_t)size };

	buffer_put(out, header, sizeof(header));
	buffer_fill(out, 0, size);
}

void append_compressed(struct packer *packer, struct buffer *out, const struct buffer *data,
                       bool entropy_only)
{
	size_t room = ZSTD_compressBound(data->size);

	if (!buffer_reserve(out, room))
		return;
	ZSTD_CCtx_setParameter(packer->compressor, ZSTD_c_compressionLevel,
	                       entropy_only ? NO_MATCHES_LEVEL : 1);
	ZSTD_CCtx_setParameter(packer->compressor, ZSTD_c_literalCompressionMode, 1);

	size_t size = ZSTD_compress2(packer->compressor, out->data + out->size, room, data->data,
	                             data->size);
	if (ZSTD_isError(size)) {
		out->failed = true;
		return;
	}
	out->size += size;
	if (data->size > size * MAX_EXPANSION)
		put_padding(out, data->size / MAX_EXPANSION + 1 - size);
}

/*
 * A dictionary slot is 0 while its code has no op. Else it holds the op in its lowest byte, and one
 * of these. A wide op's byte comes next.
 */
enum {
	SHORT_OP = 1 << 16,
	WIDE_OP = 1 << 17,
	WIDE_OP_SHIFT = 17,
};

struct op_encoder {
	struct packer *packer;
	uint32_t *slots;
	uint32_t dictionary_size;
};

/* Returns the slot of an entry whose function has none yet. A full dictionary gives none. */
static __attribute__((noinline)) uint32_t add_to_dictionary(struct op_encoder *encoder,
                                                            uint32_t code)
{
	uint32_t op = FIRST_SHORT_ENTRY + encoder->dictionary_size, wide = op - FIRST_WIDE_ENTRY;

	if (encoder->dictionary_size == DICTIONARY_LIMIT)
		return 0;
	buffer_put_varint(&encoder->packer->columns[COLUMN_DICTIONARY], code - FIRST_SHORT_ENTRY);
	encoder->dictionary_size++;
	return encoder->slots[code] = op < FIRST_WIDE_ENTRY ? op | SHORT_OP
	                                                    : (FIRST_WIDE_ENTRY + wide / 256) |
	                                                              wide % 256 << 8 | WIDE_OP;
}

/* Stops once the short ops are used up, and returns how many ops it has encoded. */
static size_t encode_short_ops(struct op_encoder *encoder, uint8_t *ops, const uint32_t *words,
                               size_t count)
{
	const uint32_t *slots = encoder->slots;

#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++) {
		uint32_t slot = slots[words[i] >> 8];

		if (UNLIKELY(!slot)) {
			if (encoder->dictionary_size == SHORT_ENTRIES)
				return i;
			slot = add_to_dictionary(encoder, words[i] >> 8);
		}
		ops[i] = (uint8_t)slot;
	}
	return count;
}

/* No branch tells a wide op from a short one, since the CPU could not predict it. */
static void encode_any_ops(struct op_encoder *encoder, uint8_t *ops, const uint32_t *words,
                           size_t count)
{
	struct buffer *column = &encoder->packer->columns[COLUMN_WIDE_OPS];
	const uint32_t *slots = encoder->slots;

	if (!count || !buffer_reserve(column, count * MAX_KEY_SIZE + 1))
		return;

	uint8_t *wide = column->data;
	for (size_t i = 0; i < count; i++) {
		uint32_t code = words[i] >> 8, slot = slots[code];

		if (UNLIKELY(!slot) && !(slot = add_to_dictionary(encoder, code))) {
			wide = store_varint(wide, code - FIRST_SHORT_ENTRY);
			slot = OP_ENTRY_BY_ID;
		}
		ops[i] = (uint8_t)slot;
		*wide = (uint8_t)(slot >> 8);
		wide += slot >> WIDE_OP_SHIFT;
	}
	column->size = (size_t)(wide - column->data);
}

static void encode_ops(struct packer *packer, const uint32_t *words, size_t count)
{
	struct op_encoder encoder = { packer, packer->dictionary_slots.items, 0 };
	uint8_t *ops = packer->columns[COLUMN_OPS].data;

	for (unsigned op = 0; op < FIRST_SHORT_ENTRY; op++)
		encoder.slots[op] = op | SHORT_OP;

	size_t done = encode_short_ops(&encoder, ops, words, count);
	encode_any_ops(&encoder, ops + done, words + done, count - done);
	packer->columns[COLUMN_OPS].size = count;

	struct bytes used = bytes_of(packer->columns[COLUMN_DICTIONARY].data,
	                             packer->columns[COLUMN_DICTIONARY].size);
	while (bytes_left(&used))
		encoder.slots[FIRST_SHORT_ENTRY + bytes_varint(&used)] = 0;
}

static inline void extract_times(uint8_t *restrict times, const uint32_t *restrict words,
                                 size_t count)
{
	for (size_t i = 0; i < count; i++)
		times[i] = (uint8_t)words[i];
}

static void put_times(struct buffer *column, const uint32_t *words, size_t count)
{
	/* At -O2, gcc uses vectors only for a loop that leaves no rest. */
	size_t round = count & -(size_t)VECTOR_SIZE;

	extract_times(column->data + column->size, words, round);
	extract_times(column->data + column->size + round, words + round, count - round);
	column->size += count;
}

static void split_ops(struct packer *packer, const struct raw_chunk *chunk)
{
	size_t next = 0;

	encode_ops(packer, chunk->ops, chunk->op_count);
	FOR_EACH(run, chunk->untimed) {
		put_times(&packer->columns[COLUMN_TIMES], chunk->ops + next, run->first - next);
		next = run->first + run->count;
	}
	put_times(&packer->columns[COLUMN_TIMES], chunk->ops + next, chunk->op_count - next);
}

static void put_column(struct packer *packer, const struct buffer *column, bool entropy_only)
{
	struct buffer *body = &packer->body;
	size_t start = body->size;
	uint32_t sizes[2] = { (uint32_t)column->size, 0 };

	body->failed |= column->failed || column->size > MAX_BLOCK_SIZE;
	buffer_put(body, sizes, sizeof(sizes));
	if (column->size < WORTH_COMPRESSING) {
		buffer_put(body, column->data, column->size);
		return;
	}
	append_compressed(packer, body, column, entropy_only);
	sizes[1] = (uint32_t)(body->size - start - sizeof(sizes));
	if (!body->failed)
		memcpy(body->data + start, sizes, sizeof(sizes));
}

const struct buffer *pack_chunk(struct packer *packer, const struct raw_chunk *chunk)
{
	struct buffer *columns = packer->columns;

	packer->body.size = 0;
	for (size_t i = 0; i < COLUMN_COUNT; i++)
		columns[i].size = 0;
	if (!buffer_reserve(&columns[COLUMN_OPS], chunk->op_count) ||
	    !buffer_reserve(&columns[COLUMN_TIMES], chunk->op_count) ||
	    !ARRAY_EXTEND(&packer->dictionary_slots, (size_t)chunk->code_limit))
		return NULL;
	split_ops(packer, chunk);
	put_column(packer, &columns[COLUMN_OPS], false);
	put_column(packer, &columns[COLUMN_TIMES], true);
	put_column(packer, chunk->long_times, true);
	put_column(packer, &columns[COLUMN_WIDE_OPS], false);
	put_column(packer, &columns[COLUMN_DICTIONARY], false);
	put_column(packer, chunk->details, false);
	put_column(packer, chunk->values, false);
	if (chunk->runs->size) {
		put_column(packer, chunk->weights, true);
		put_column(packer, chunk->runs, true);
	}
	return &packer->body;
}
