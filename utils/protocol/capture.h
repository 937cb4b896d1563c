/* How the runtime copies arguments and results into 64-bit words. It knows no types. */
#pragma once

#define RESULT_INTEGER_ONLY 1

#ifndef __ASSEMBLER__
#include "protocol/string_form.h"

enum {
	MAX_CAPTURE_WORDS = 2048, /* for one event */
	MAX_POINTEE_SIZE = 256,
	MAX_STRING_LIMIT = 4096,
};

enum capture_source {
	FROM_INTEGER_REGISTER, /* `index` counts the ABI's argument registers from 0 */
	FROM_VECTOR_REGISTER,  /* `index` counts words, as read_vector_word() does */
	FROM_STACK,            /* `index` counts words from the first stack argument */
	FROM_STACK_ADDRESS,    /* the address of that word */
	FROM_RETURN_ADDRESS,   /* the real one */
};

/*
 * CAPTURE_WORD gives one word. The others follow the word as a pointer and give a blob: the
 * address, the length (or BLOB_UNREADABLE), and the bytes padded to whole words.
 */
enum capture_kind {
	CAPTURE_WORD,
	CAPTURE_STRING,
	CAPTURE_STD_STRING, /* the string is `offset` bytes further on */
	CAPTURE_COUNTED,    /* points to as many characters as the word captured before it says */
	CAPTURE_POINTEE,    /* points to `size` bytes */
};

#define BLOB_UNREADABLE UINT64_MAX
#define BLOB_CUT (1ULL << 32) /* in the length: there was more than the limit */

struct capture {
	uint8_t source;
	uint8_t kind;
	uint16_t index;
	uint16_t size; /* most bytes in the blob */
	uint8_t form;  /* of a string */
	uint8_t offset;
};

/* With room for a string's terminator. */
static inline uint32_t blob_max_words(uint32_t size)
{
	return 3 + size / 8;
}

static inline uint32_t capture_max_words(const struct capture *capture)
{
	return capture->kind == CAPTURE_WORD ? 1 : blob_max_words(capture->size);
}

/*
 * One exit ends a whole chain of tail calls, so it captures what any of them wants, in this order,
 * and the recorder picks each function's result from that.
 */
enum result_part {
	RESULT_INTEGER = RESULT_INTEGER_ONLY, /* one word */
	RESULT_SECOND_INTEGER = 1 << 1,       /* one word */
	RESULT_VECTORS = 1 << 2,              /* RESULT_VECTOR_WORDS of cpu.h */
	RESULT_LONG_DOUBLE = 1 << 3,          /* two words */
	RESULT_STRING = 1 << 4,               /* this and the rest: one blob each */
	RESULT_STD_STRING = 1 << 5,
	RESULT_STRING_VIEW = 1 << 6,
	RESULT_POINTEE = 1 << 7,

	/* No part of a result, but also a reason for an exit to go through C: see observe.h. */
	RESULT_READS = 1 << 8,
	RESULT_WATCHES_VARIABLES = 1 << 9,
	RESULT_WATCHES_CPU = 1 << 10, /* the assembly goes there only when it has changed */
	RESULT_WATCHES = RESULT_WATCHES_VARIABLES | RESULT_WATCHES_CPU,
	RESULT_OBSERVED = RESULT_READS | RESULT_WATCHES,
};

enum {
	RESULT_FORM_SHIFT =
		11, /* the form of a string is among the parts, in the bits from here on */
	RESULT_FIXED_WORDS = 20 /* the most, on any CPU */
};

static inline unsigned result_form(unsigned parts)
{
	return parts >> RESULT_FORM_SHIFT & ((1 << STRING_FORM_BITS) - 1);
}

static inline uint32_t result_max_words(unsigned parts, uint32_t max_string)
{
	uint32_t strings = !!(parts & RESULT_STRING) + !!(parts & RESULT_STD_STRING) +
	                   !!(parts & RESULT_STRING_VIEW);

	return RESULT_FIXED_WORDS + strings * blob_max_words(max_string) +
	       (parts & RESULT_POINTEE ? blob_max_words(MAX_POINTEE_SIZE) : 0);
}
#endif
