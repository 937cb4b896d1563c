#include "scan.h"

#include "protocol/syscalls.h"

enum {
	WORD = 8,
	FARTHEST_LOAD = 256 * INSTRUCTION_SIZE /* compilers move it out of a loop */
};

static uint32_t aligned(uint32_t at)
{
	return at + -at % INSTRUCTION_SIZE;
}

static bool find_last_writer(const struct code *code, uint32_t before, unsigned number,
                             struct instruction *writer)
{
	for (uint32_t at = before - INSTRUCTION_SIZE;
	     before - at <= FARTHEST_LOAD && decode(code, at, writer); at -= INSTRUCTION_SIZE)
		if (registers_of(word_of(writer)).written >> number & 1)
			return true;
	return false;
}

/* If this is an ldr from a page that an adrp has found, the address that it reads. Otherwise 0. */
static uint32_t slot_read_by(const struct code *code, const struct instruction *load)
{
	struct instruction page;

	if ((word_of(load) & 0xffc00000) != 0xf9400000 ||
	    base_register(word_of(load)) == DWARF_STACK_POINTER ||
	    !find_last_writer(code, load->address, base_register(word_of(load)), &page) ||
	    relation_of(word_of(&page)) != RELATION_PAGE_ADDRESS)
		return 0;
	return page.target + WORD * bit_field(word_of(load), 10, 12);
}

static uint32_t slot_behind(const struct code *code, const struct instruction *branch)
{
	unsigned number = base_register(word_of(branch));
	struct instruction load;

	return is_plain_indirect(word_of(branch)) && number != LINK_REGISTER &&
	                       find_last_writer(code, branch->address, number, &load)
	               ? slot_read_by(code, &load)
	               : 0;
}

/*
 * A reference through a slot is the br or blr whose register was last loaded from there, as far as
 * the instructions before it show. So there is no REFERENCE_SLOT_LOAD, nor any REFERENCE_ADDRESS.
 */
bool next_reference(const struct code *code, unsigned kinds, struct reference *reference)
{
	static const uint8_t kind_of[FLOW_TRAP + 1] = {
		[FLOW_CALL] = REFERENCE_CALL,
		[FLOW_JUMP] = REFERENCE_JUMP,
		[FLOW_BRANCH] = REFERENCE_BRANCH,
		[FLOW_INDIRECT_CALL] = REFERENCE_SLOT_CALL,
		[FLOW_INDIRECT_JUMP] = REFERENCE_SLOT_JUMP,
	};
	struct instruction instruction;

	for (uint32_t at = aligned(reference->at + 1); decode(code, at, &instruction);
	     at = end_of(&instruction)) {
		unsigned kind = kind_of[instruction.flow] & kinds;
		bool is_indirect = kind & (REFERENCE_SLOT_CALL | REFERENCE_SLOT_JUMP);
		uint32_t target =
			is_indirect ? slot_behind(code, &instruction) : instruction.target;

		if (kind && target) {
			*reference = (struct reference){ at, end_of(&instruction), target, kind };
			return true;
		}
	}
	return false;
}

bool loads_address(const struct code *code, const struct instruction *instruction,
                   struct address_load *load)
{
	uint32_t word = word_of(instruction), slot = slot_read_by(code, instruction);
	struct instruction before;

	*load = (struct address_load){ slot ? slot : instruction->target,
		                       slot ? OPERAND_DATA : instruction->operand_use,
		                       first_register(word) == 0 };
	/* add, after adrp */
	if ((word & 0xffc00000) == 0x91000000 &&
	    find_last_writer(code, instruction->address, base_register(word), &before) &&
	    relation_of(word_of(&before)) == RELATION_PAGE_ADDRESS) {
		load->target = before.target + bit_field(word, 10, 12);
		load->use = OPERAND_ADDRESS;
	}
	/* movk of the lowest 16 bits, after that of the next 16 */
	if ((word & 0xffe00000) == 0xf2800000 &&
	    find_last_writer(code, instruction->address, first_register(word), &before) &&
	    (word_of(&before) & 0xdfe00000) == 0xd2a00000) {
		load->target = bit_field(word_of(&before), 5, 16) << 16 | bit_field(word, 5, 16);
		load->use = OPERAND_CONSTANT;
	}
	return load->use != OPERAND_NONE;
}

uint32_t linkage_entry_slot(const struct code *code, uint32_t address)
{
	struct instruction page, load;

	return decode(code, address, &page) &&
	                       decode(code, skip_landing_mark(code, address), &page) &&
	                       relation_of(word_of(&page)) == RELATION_PAGE_ADDRESS &&
	                       first_register(word_of(&page)) == 16 &&
	                       decode(code, end_of(&page), &load)
	               ? slot_read_by(code, &load)
	               : 0;
}

/* The return address may be saved anywhere in the frame. What counts is the word below the CFA. */
void find_return_slot_by_frame(uint32_t dwarf_register, uint32_t offset,
                               struct plan_function *function)
{
	if (offset < 2 * WORD)
		return;
	if (dwarf_register == DWARF_STACK_POINTER) {
		function->slot = SLOT_PUSHED;
		function->slot_offset = offset - WORD;
	} else if (dwarf_register == DWARF_FRAME_POINTER) {
		function->slot = SLOT_AT_FRAME_POINTER;
		function->slot_offset = offset - 2 * WORD;
	}
}

uint32_t find_system_call(const struct code *code, uint32_t at, uint32_t end)
{
	for (; at + INSTRUCTION_SIZE <= MIN(end, code->end); at += INSTRUCTION_SIZE)
		if (word_at(code, at) == SYSTEM_CALL)
			return at;
	return 0;
}

/* The number that a movz puts into a register, or -1. */
static long number_moved_by(uint32_t word)
{
	return (word & 0x7fe00000) == 0x52800000 ? (long)bit_field(word, 5, 16) : -1;
}

static bool sets_syscall_number(uint32_t word)
{
	return number_moved_by(word) >= 0 && first_register(word) == 8;
}

bool next_system_call(const struct code *code, uint32_t *at)
{
	return (*at = find_system_call(code, aligned(*at), code->end)) != 0;
}

long system_call_number(const struct code *code, uint32_t at)
{
	for (uint32_t back = INSTRUCTION_SIZE; back <= MIN(at - code->start, FARTHEST_SYSCALL);
	     back += INSTRUCTION_SIZE)
		if (sets_syscall_number(word_at(code, at - back)))
			return number_moved_by(word_at(code, at - back));
	return -1;
}

bool loads_number(const struct code *code, uint32_t number)
{
	for (uint32_t at = aligned(code->start); at + INSTRUCTION_SIZE <= code->end;
	     at += INSTRUCTION_SIZE)
		if (number_moved_by(word_at(code, at)) == number)
			return true;
	return false;
}

bool next_spawn_number(const struct code *code, uint32_t *at)
{
	for (uint32_t next = aligned(*at); next + INSTRUCTION_SIZE <= code->end;
	     next += INSTRUCTION_SIZE) {
		uint32_t word = word_at(code, next);

		if (sets_syscall_number(word) && is_watched_syscall(number_moved_by(word)) &&
		    find_system_call(code, next, next + FARTHEST_SYSCALL)) {
			*at = next;
			return true;
		}
	}
	return false;
}

/* ldr w0, [x0]; tbnz w0, #3, ... */
bool is_cancellable_syscall(const struct code *code, uint32_t start, uint32_t end)
{
	start = skip_landing_mark(code, start);
	return start + 2 * INSTRUCTION_SIZE <= end && word_at(code, start) == 0xb9400000 &&
	       (word_at(code, start + INSTRUCTION_SIZE) & 0xfff8001f) == 0x37180000 &&
	       find_system_call(code, start, end);
}
