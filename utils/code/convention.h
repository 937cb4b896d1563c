/* Where arguments and results are. Each CPU's abi.c has these functions. */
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

struct passing scalar_passing(uint64_t size, enum scalar_kind kind);

/* The class of a byte that two fields share. */
uint8_t merged_class(uint8_t left, uint8_t right);

/* Whether a struct goes where integers of its size would. */
bool is_passed_as_integers(const struct passing *passing);

/* Whether the caller passes the address of a copy instead. */
bool is_passed_by_address(const struct passing *passing);

/* How much of each kind the arguments so far have taken. */
struct argument_cursor {
	unsigned integers, vectors, stack_words;
};

/* Returns how many places it has filled. An argument on the stack has one: its first word. */
unsigned place_argument(struct argument_cursor *cursor, const struct passing *passing,
                        struct place *places);

/* Returns 0 if the result is in memory. */
unsigned place_result(const struct passing *passing, struct place *places);

/* For a function known only by its options: the nth integer or floating-point argument, from 0. */
struct place nth_argument(bool is_float, unsigned number);

/* False unless the register is one that carries arguments. */
bool place_of_register(const char *name, struct place *place);
bool place_of_dwarf_register(unsigned number, struct place *place);

/* The words of a value of `size` bytes that lies in these registers. Returns how many there are. */
unsigned place_in_named_registers(const char *const *names, unsigned count, size_t size,
                                  struct place *places);
