#include "result_use.h"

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
