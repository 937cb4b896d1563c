/* Decoding instructions. Addresses are offsets in the module. */
#pragma once

#include "code/arch.h"

enum {
	INSTRUCTION_SIZE = 4,
	MAX_INSTRUCTION_SIZE = INSTRUCTION_SIZE,
	PAGE_BITS = 12, /* for adrp, whatever the size of a real page */
	LINK_REGISTER = 30,
};

#define NO_OPERATION 0xd503201fU
#define SYSTEM_CALL 0xd4000001U

/* So a patch covers just one, and nothing can land in its middle. */
#define INSTRUCTIONS_HAVE_ONE_SIZE true

/* How an instruction that is no branch depends on where it lies. */
enum relation {
	RELATION_NONE,
	RELATION_ADDRESS,      /* adr */
	RELATION_PAGE_ADDRESS, /* adrp */
	RELATION_LITERAL,      /* a load from a distance */
};

enum relation relation_of(uint32_t word);

/* The address that the instruction names, which may lie outside the module. */
int64_t full_target_of(const struct instruction *instruction);

/* General registers, one bit each. Bit 31 is the stack pointer or zero. */
struct register_sets {
	uint32_t read, written;
};

/* What the instruction itself does, leaving aside any function that it calls. */
struct register_sets registers_of(uint32_t word);

static inline uint32_t word_at(const struct code *code, uint32_t address)
{
	return (uint32_t)load_int32(code_at(code, address));
}

static inline uint32_t bit_field(uint32_t word, unsigned lowest, unsigned width)
{
	return word >> lowest & ((1U << width) - 1);
}

static inline unsigned first_register(uint32_t word)
{
	return bit_field(word, 0, 5);
}

static inline unsigned base_register(uint32_t word)
{
	return bit_field(word, 5, 5);
}

/* tbz or tbnz, whose distance has 14 bits where other branches have 19. */
static inline bool tests_bit(uint32_t word)
{
	return (word & 0x7e000000) == 0x36000000;
}

/* br or blr, and not one of the forms that authenticate. */
static inline bool is_plain_indirect(uint32_t word)
{
	return (word & 0xffdffc1f) == 0xd61f0000;
}

static inline uint32_t word_of(const struct instruction *instruction)
{
	return (uint32_t)load_int32(instruction->bytes);
}

static inline bool is_branch_target_mark(uint32_t word)
{
	return (word & 0xffffff3f) == 0xd503241f;
}

/* paciasp or pacibsp */
static inline bool signs_return_address(uint32_t word)
{
	return (word & ~0x40U) == 0xd503233f;
}

/* The autiasp or autibsp that undoes it. */
static inline uint32_t authentication_for(uint32_t signing)
{
	return signing | 0x80;
}

/* Past a bti, or the signing that counts as one. It must stay where indirect calls land. */
static inline uint32_t skip_landing_mark(const struct code *code, uint32_t address)
{
	uint32_t word = code->end - address >= INSTRUCTION_SIZE ? word_at(code, address) : 0;

	return is_branch_target_mark(word) || signs_return_address(word)
	               ? address + INSTRUCTION_SIZE
	               : address;
}
