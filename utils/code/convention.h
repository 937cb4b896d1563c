/* The terms in which a calling convention says where arguments and results are. */
#pragma once

#include "base/common.h"
#include "protocol/capture.h"

/* One word. For a result, `index` counts result registers. */
struct place {
	uint8_t source; /* enum capture_source */
	uint16_t index;
};

enum scalar_kind {
	SCALAR_INTEGER,
	SCALAR_FLOAT,    /* one of IEEE 754 */
	SCALAR_EXTENDED, /* one of 80 bits */
	SCALAR_VECTOR,
};

enum {
	MAX_CLASSIFIED_BYTES = 64
};

/* What a calling convention needs to know of a type. */
struct passing {
	uint64_t size, alignment;
	uint8_t byte_classes[MAX_CLASSIFIED_BYTES]; /* the CPU's own; 0 for padding */
	bool is_by_reference;                       /* a class that cannot be copied bit by bit */
	bool is_unknown;
	bool has_misaligned_field;
	bool is_complex_extended; /* its place as a result cannot be read */
};

/* How much of each kind the arguments so far have taken. */
struct argument_cursor {
	unsigned integers, vectors, stack_words;
};
