/* Where arguments and results are, by the System V x86-64 psABI, section 3.2.3. */
#pragma once

#include <elf.h>

#include "base/common.h"
#include "protocol/capture.h"

enum {
	NATIVE_MACHINE = EM_X86_64,
	MAX_PLACES = 4
};

/* One word. For a result, `index` counts result registers, and a stack place means the x87 stack.
 */
struct place {
	uint8_t source; /* enum capture_source */
	uint16_t index;
};

/* The class of each eight bytes of a value. Where fields share them, the larger class wins. */
enum word_class {
	CLASS_NONE,
	CLASS_VECTOR_UPPER,
	CLASS_VECTOR,
	CLASS_INTEGER,
	CLASS_LONG_DOUBLE,
	CLASS_MEMORY,
};

enum {
	LARGEST_IN_REGISTERS = 16
};

/* How much of each kind the arguments so far have taken. */
struct argument_cursor {
	unsigned integers, vectors, stack_words;
};

/* Returns how many places it has filled. An argument on the stack has one: its first word. */
unsigned place_argument(struct argument_cursor *cursor, const enum word_class classes[2],
                        size_t size, size_t alignment, struct place *places);

/* Returns 0 if the result is in memory. Its address is then the first argument and the result. */
unsigned place_result(const enum word_class classes[2], size_t size, struct place *places);

/* For a function known only by its options: the nth integer or floating-point argument, from 0. */
struct place nth_argument(bool is_float, unsigned number);

#define ARGUMENT_REGISTER_NAMES "rdi, rsi, rdx, rcx, r8, r9, xmm0 to xmm7"

bool place_of_register(const char *name, struct place *place);

/* False unless the DWARF register is one that carries arguments. */
bool place_of_dwarf_register(unsigned number, struct place *place);
