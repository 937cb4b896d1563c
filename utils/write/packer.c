#define ZSTD_STATIC_LINKING_ONLY /* for the name of ZSTD_c_literalCompressionMode */
#include "write/packer.h"

#include "base/bytes.h"

enum {
	VECTOR_SIZE = 16,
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
 * A dictionary slot is 0 while its code has no op. Else it holds the op, with SHORT_OP if that is
 * all that the code needs.
 */
enum {
	SHORT_OP = 0x8000
};

/* Returns the op for an entry whose function has no short one, or none yet. */
static __attribute__((noinline)) uint8_t encode_rare_entry(struct packer *packer, uint32_t code,
                                                           uint32_t *dictionary_size)
{
	uint16_t *slot = &packer->dictionary_slots.items[code];
	struct buffer *wide = &packer->columns[COLUMN_WIDE_OPS];

	if (!*slot && *dictionary_size == DICTIONARY_LIMIT) {
		buffer_put_varint(wide, code - FIRST_SHORT_ENTRY);
		return OP_ENTRY_BY_ID;
	}
	if (!*slot) {
		buffer_put_varint(&packer->columns[COLUMN_DICTIONARY], code - FIRST_SHORT_ENTRY);
		*slot = (uint16_t)(FIRST_SHORT_ENTRY + (*dictionary_size)++);
	}
	if (*slot < FIRST_WIDE_ENTRY)
		return (uint8_t)(*slot |= SHORT_OP);
	buffer_put_byte(wide, (uint8_t)(*slot - FIRST_WIDE_ENTRY));
	return (uint8_t)(FIRST_WIDE_ENTRY + (*slot - FIRST_WIDE_ENTRY) / 256);
}

static inline void extract_times(uint8_t *restrict times, const uint32_t *restrict words,
                                 size_t count)
{
	for (size_t i = 0; i < count; i++)
		times[i] = (uint8_t)words[i];
}

static void split_ops(struct packer *packer, const uint32_t *words, size_t count)
{
	uint16_t *slots = packer->dictionary_slots.items;
	uint8_t *ops = packer->columns[COLUMN_OPS].data,
		*times = packer->columns[COLUMN_TIMES].data;
	uint32_t dictionary_size = 0;
	/* At -O2, gcc uses vectors only for a loop that leaves no rest. */
	size_t round = count & -(size_t)VECTOR_SIZE;

	extract_times(times, words, round);
	extract_times(times + round, words + round, count - round);
	for (unsigned op = 0; op < FIRST_SHORT_ENTRY; op++)
		slots[op] = (uint16_t)(op | SHORT_OP);
#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++) {
		uint16_t slot = slots[words[i] >> 8];

		if (UNLIKELY(!(slot & SHORT_OP)))
			slot = encode_rare_entry(packer, words[i] >> 8, &dictionary_size);
		ops[i] = (uint8_t)slot;
	}
	packer->columns[COLUMN_OPS].size = packer->columns[COLUMN_TIMES].size = count;

	struct bytes used = bytes_of(packer->columns[COLUMN_DICTIONARY].data,
	                             packer->columns[COLUMN_DICTIONARY].size);
	while (bytes_left(&used))
		slots[FIRST_SHORT_ENTRY + bytes_varint(&used)] = 0;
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
	split_ops(packer, chunk->ops, chunk->op_count);
	put_column(packer, &columns[COLUMN_OPS], false);
	/* The ops of a run all have the time 0. */
	put_column(packer, &columns[COLUMN_TIMES], !chunk->runs->size);
	put_column(packer, chunk->long_times, true);
	put_column(packer, &columns[COLUMN_WIDE_OPS], false);
	put_column(packer, &columns[COLUMN_DICTIONARY], false);
	put_column(packer, chunk->details, false);
	put_column(packer, chunk->values, false);
	if (chunk->runs->size) {
		put_column(packer, chunk->weights, true);
		put_column(packer, chunk->runs, false);
	}
	return &packer->body;
}
