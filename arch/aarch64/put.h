/* The instructions that trampolines are made of. */
#pragma once

#include "instruction.h"

#define JUMP 0x14000000U
#define CALL 0x94000000U
#define JUMP_TO_REGISTER 0xd61f0000U
#define RETURN 0xd65f03c0U
#define BRANCH_IF_ZERO 0xb4000000U
#define BRANCH_IF_NOT_ZERO 0xb5000000U
#define PAGE_ADDRESS 0x90000000U
#define ADD_IMMEDIATE 0x91000000U
#define SUBTRACT 0xcb000000U
#define SUBTRACT_IMMEDIATE 0xd1000000U
#define STORE_PAIR 0xa9000000U
#define MOVE 0xaa0003e0U
#define SET_16_BITS 0xf2800000U
#define LOAD 0xf9400000U
#define CALL_REGISTER 0xd63f0000U
#define PUSH_REGISTER 0xf81f0fe0U
#define PUSH_SCRATCH_AND_LINK 0xa9bf7bf0U
#define POP_SCRATCH_AND_LINK 0xa8c17bf0U

enum {
	SCRATCH = 16, /* any call may change it */
	PLT_TARGET = 17,
	STACK_POINTER = 31, /* or zero, in other instructions */
	ZERO_REGISTER = 31,
	PUSHED = 16,
};

static inline void put_word(struct edit *edit, uint32_t word)
{
	buffer_put(&edit->trampoline_area, &word, sizeof(word));
}

static inline void put_word_with_fixup(struct edit *edit, uint32_t word)
{
	add_fixup(edit, area_size(edit));
	put_word(edit, word);
}

static inline uint32_t long_jump(uint32_t operation, uint32_t from, uint32_t to)
{
	return operation | bit_field(to - from, 2, 26);
}

/* Gives a branch, or a load of a literal, the distance of so many instructions. */
static inline uint32_t with_distance(uint32_t word, int count)
{
	uint32_t mask = tests_bit(word) ? 0x3fff : 0x7ffff;

	return (word & ~(mask << 5)) | ((uint32_t)count & mask) << 5;
}

static inline void set_word(struct edit *edit, uint32_t position, uint32_t word)
{
	if (!edit->trampoline_area.failed)
		memcpy(edit->trampoline_area.data + position, &word, sizeof(word));
}

/* Returns the position of so many instructions that are set later. */
static inline uint32_t put_room(struct edit *edit, unsigned count)
{
	uint32_t position = area_size(edit);

	while (count--)
		put_word(edit, NO_OPERATION);
	return position;
}

/* A branch that tests a register. */
static inline void set_branch(struct edit *edit, uint32_t position, uint32_t operation,
                              unsigned number, uint32_t area_offset)
{
	set_word(edit, position,
	         with_distance(operation | number,
	                       (int)(area_offset - position) / INSTRUCTION_SIZE));
}

static inline uint32_t page_address(uint32_t position, unsigned number, int64_t target)
{
	uint32_t pages = (uint32_t)((target >> PAGE_BITS) - (position >> PAGE_BITS));

	return PAGE_ADDRESS | bit_field(pages, 0, 2) << 29 | bit_field(pages, 2, 19) << 5 | number;
}

static inline void put_offset_in_page(struct edit *edit, unsigned number, int64_t target)
{
	put_word(edit, ADD_IMMEDIATE | bit_field((uint32_t)target, 0, PAGE_BITS) << 10 |
	                       number << 5 | number);
}

static inline void put_address(struct edit *edit, unsigned number, int64_t target)
{
	put_word_with_fixup(edit, page_address(area_size(edit), number, target));
	put_offset_in_page(edit, number, target);
}

/* `pushed` is what the stack has beyond the original, before the one and after the other. */
static inline void put_push(struct edit *edit, uint32_t origin, uint32_t pushed)
{
	put_word(edit, PUSH_SCRATCH_AND_LINK);
	note_origin(edit, origin, pushed + PUSHED);
}

static inline void put_pop(struct edit *edit, uint32_t origin, uint32_t pushed)
{
	put_word(edit, POP_SCRATCH_AND_LINK);
	note_origin(edit, origin, pushed);
}

/* After put_push(). It pushes the register with the target of a jump, which the hook takes off. */
static inline void put_site_call(struct edit *edit, uint32_t origin, uint32_t pushed, uint32_t site,
                                 unsigned target)
{
	put_word(edit, PUSH_REGISTER | target);
	note_origin(edit, origin, pushed + 2 * PUSHED);
	put_word(edit, page_address(area_size(edit), SCRATCH, site_offset(site)));
	put_offset_in_page(edit, SCRATCH, site_offset(site));
	put_word(edit, LOAD | SCRATCH << 5 | LINK_REGISTER);
	put_word(edit, CALL_REGISTER | LINK_REGISTER << 5);
	note_origin(edit, origin, pushed + PUSHED);
}

/* Two instructions, for a word that is counted from the start of the trampoline area. */
static inline void set_load(struct edit *edit, uint32_t position, unsigned number, int32_t target)
{
	set_word(edit, position, page_address(position, number, target));
	set_word(edit, position + INSTRUCTION_SIZE,
	         LOAD | bit_field((uint32_t)target, 3, PAGE_BITS - 3) << 10 | number << 5 | number);
}

/* After put_push(). Calls this hook of ordered.S, which takes x16. */
static inline void put_call_of_short_hook(struct edit *edit, unsigned index)
{
	uint32_t site = shared_site(edit, SITE_ORDERED_HOOK + index);

	set_load(edit, put_room(edit, 2), LINK_REGISTER, site_offset(site));
	put_word(edit, CALL_REGISTER | LINK_REGISTER << 5);
}

/* The upper half of x16 stays. */
static inline void put_low_half(struct edit *edit, uint32_t value)
{
	put_word(edit, SET_16_BITS | bit_field(value, 0, 16) << 5 | SCRATCH);
	put_word(edit, SET_16_BITS | 1 << 21 | bit_field(value, 16, 16) << 5 | SCRATCH);
}

/*
 * After put_push(). Outside the PLT, another path may lead to a reference with another function in
 * the register `target`. Returns 0, or the room for a branch on x30, which is not 0 in that case.
 */
static inline uint32_t put_test_of_target(struct edit *edit, const struct reference *reference,
                                          unsigned target)
{
	if (reference->kind == REFERENCE_SLOT_JUMP && target == PLT_TARGET)
		return 0;
	put_address(edit, LINK_REGISTER, reference->target);
	put_word(edit, LOAD | LINK_REGISTER << 5 | LINK_REGISTER);
	put_word(edit, SUBTRACT | target << 16 | LINK_REGISTER << 5 | LINK_REGISTER);
	return put_room(edit, 1);
}
