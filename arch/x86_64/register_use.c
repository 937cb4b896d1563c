#include "register_use.h"

enum {
	RAX = 0,
	MOST_STEPS = 48,
	MOST_BRANCHES = 3
};

static enum result_use follow(struct disassembler *disassembler, const struct code *code,
                              uint32_t at, unsigned branches)
{
	enum result_use found = RESULT_IGNORED;
	struct instruction instruction;

	for (int step = 0; step < MOST_STEPS && at >= code->start && at < code->end &&
	                   decode(disassembler, code, at, &instruction);
	     step++) {
		enum register_use use = last_use_of(disassembler, RAX);

		if (use == REGISTER_READ || use == REGISTER_CALLED)
			return RESULT_READ;
		if (instruction.flow == FLOW_STOP)
			return MAX(found, RESULT_RETURNED);
		if (use == REGISTER_OVERWRITTEN || is_call(&instruction) ||
		    instruction.flow == FLOW_INDIRECT_JUMP)
			break;
		if (instruction.flow == FLOW_BRANCH && branches < MOST_BRANCHES) {
			enum result_use taken =
				follow(disassembler, code, instruction.target, ++branches);

			found = MAX(found, taken);
		}
		at = instruction.flow == FLOW_JUMP ? instruction.target : end_of(&instruction);
	}
	return found;
}

enum result_use result_use_at(struct disassembler *disassembler, const struct code *code,
                              uint32_t at)
{
	return follow(disassembler, code, at, 0);
}

/* movss, movsd, movups or movaps, with or without VEX, from an offset to %rbp. */
static bool loads_xmm0_from_frame(const struct instruction *instruction)
{
	const uint8_t *next = instruction->bytes;

	if (instruction->size < 4)
		return false;
	if (*next == 0xf2 || *next == 0xf3 || *next == 0xc5)
		next++;
	if (*next != 0x0f && instruction->bytes[0] != 0xc5)
		return false;
	return (next[1] == 0x10 || next[1] == 0x28) && (next[2] == 0x45 || next[2] == 0x85);
}

bool is_lost_before_hook(struct disassembler *disassembler, const struct code *function,
                         struct place place)
{
	struct instruction instruction;

	if (place.source != FROM_VECTOR_REGISTER || place.index > 1)
		return false;
	for (uint32_t at = function->start;
	     at < function->end && decode(disassembler, function, at, &instruction) &&
	     !is_call(&instruction);
	     at = end_of(&instruction))
		if (loads_xmm0_from_frame(&instruction))
			return true;
	return false;
}
