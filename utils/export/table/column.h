/* The columns of a table, and the encoding of their cells as Parquet's pages hold them. */
#pragma once

#include "base/array.h"
#include "base/buffer.h"
#include "base/map.h"

enum column_kind {
	CELLS_OF_STEPS,   /* numbers that are near their predecessors */
	CELLS_OF_NUMBERS, /* numbers that repeat */
	CELLS_OF_TEXT,    /* pointers to UTF-8. Equal texts should have one address */
	CELLS_OF_TRUTH,   /* 0 or 1 */
};

struct table_column {
	const char *name;
	enum column_kind kind;
};

/* Cell i is values[keys[i]], or values[i] if there are no keys. Steps have no keys. */
struct cells {
	const int64_t *values;
	const uint32_t *keys;
};

static inline int64_t text_cell(const char *text)
{
	return (int64_t)(uintptr_t)text;
}

static inline const char *cell_text(int64_t cell)
{
	return (const char *)(uintptr_t)cell;
}

enum {
	DIRECT_KEYS = 1 << 16
};

/* A zeroed one is ready, and can be used again and again. */
struct column_encoder {
	struct buffer data, dictionary; /* the bodies of the two pages */
	ARRAY(int64_t) entries;         /* of the dictionary; none if the column has none */
	int64_t least, most;

	/* These give positions in `entries`, plus 1. */
	struct map by_value;
	uint32_t by_small_key[DIRECT_KEYS];
	ARRAY(uint32_t) indexes;
};

/* `count` is not 0. False when memory runs out. */
bool encode_column(struct column_encoder *encoder, enum column_kind kind, struct cells cells,
                   size_t count);
void column_encoder_free(struct column_encoder *encoder);
