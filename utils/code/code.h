/* Machine code, as far as it is alike on every CPU. Addresses are offsets in the module. */
#pragma once

#include "base/array.h"

/* A stretch of a module's code. */
struct code {
	const uint8_t *bytes;
	uint32_t start, end;
};

static inline const uint8_t *code_at(const struct code *code, uint32_t address)
{
	return code->bytes + (address - code->start);
}

static inline int32_t load_int32(const uint8_t *bytes)
{
	int32_t value;

	memcpy(&value, bytes, sizeof(value));
	return value;
}

/* A function. */
struct extent {
	uint32_t start, end;
	bool is_fragment;
	bool is_called;        /* directly, by someone */
	bool jumps_into_later; /* into the middle of a function at a higher address */
};

typedef ARRAY(struct extent) extent_list; /* sorted */

static inline struct extent *extent_at(const extent_list *functions, uint32_t address)
{
	for (size_t low = 0, high = functions->count; low < high;) {
		size_t middle = low + (high - low) / 2;
		struct extent *function = &functions->items[middle];

		if (address < function->start)
			high = middle;
		else if (address >= function->end)
			low = middle + 1;
		else
			return function;
	}
	return NULL;
}

enum reference_kind {
	REFERENCE_CALL = 1 << 0,
	REFERENCE_JUMP = 1 << 1,
	REFERENCE_BRANCH = 1 << 2,
	REFERENCE_SLOT_CALL = 1 << 3, /* the target is where the address is kept */
	REFERENCE_SLOT_JUMP = 1 << 4,
	REFERENCE_SLOT_LOAD = 1 << 5,
	REFERENCE_ADDRESS = 1 << 6,
};

struct reference {
	uint32_t at, end; /* from the opcode, without prefixes */
	uint32_t target;
	enum reference_kind kind;
};

/* next_reference() is in each CPU's scan.h. */
#define FOR_EACH_REFERENCE(reference, code, kinds)                                                 \
	for (struct reference reference = { .at = (code)->start - 1 };                             \
	     next_reference(code, kinds, &(reference));)

/* What a caller does with an integer result. */
enum result_use {
	RESULT_IGNORED,
	RESULT_RETURNED, /* it is still in its register when the caller returns */
	RESULT_READ,
};

enum patch_result {
	PATCH_DONE,
	PATCH_NO_ISLAND, /* a neighbour may yet free one */
	PATCH_TOO_SHORT,
	PATCH_UNKNOWN_CODE,
	PATCH_UNMOVABLE,
	PATCH_ENTERED_INSIDE,
};

struct patch_request {
	const struct extent *function;
	uint32_t plan_function;
	uint32_t first_pad; /* the lowest address where an exception lands in it, or 0 */
	bool frees_island;  /* if it can, it should leave room for a neighbour's jump */
};
