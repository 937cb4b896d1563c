/*
 * Compresses blocks, and turns a thread's ops into the columns of a chunk. A packer is scratch
 * space that keeps nothing from one block to the next. One thread uses it at a time.
 */
#pragma once

#include <zstd.h>

#include "base/array.h"
#include "base/buffer.h"
#include "format/format.h"

struct packer {
	struct packer *next_idle; /* for the trace writer */
	ZSTD_CCtx *compressor;
	struct buffer block; /* on its way to the store */
	struct buffer body, columns[COLUMN_COUNT];
	ARRAY(uint32_t) dictionary_slots;
};

struct op_range {
	uint32_t first, count;
};

typedef ARRAY(struct op_range) op_range_list;

/* A chunk as the task writer has collected it. */
struct raw_chunk {
	const uint32_t *ops; /* each has a code above its lowest byte, and a time in that byte */
	size_t op_count;
	const op_range_list *untimed; /* the ops of the runs, which get no byte of time */
	uint32_t code_limit;          /* all codes are lower */
	const struct buffer *long_times, *details, *values, *weights, *runs;
};

/* NULL when memory runs out. */
struct packer *packer_create(void);
void packer_free(struct packer *packer);

/* `entropy_only` skips the search for repeats. */
void append_compressed(struct packer *packer, struct buffer *out, const struct buffer *data,
                       bool entropy_only);

/* Returns the chunk's body, which is valid until the next call; or NULL when memory runs out. */
const struct buffer *pack_chunk(struct packer *packer, const struct raw_chunk *chunk);
