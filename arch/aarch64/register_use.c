#include "abi.h"
#include "instruction.h"

enum {
	X0 = 1 << 0,
	MAX_STEPS = 48,
	MAX_BRANCHES = 3
};

static enum result_use follow(const struct code *code, uint32_t at, unsigned branches)
{
	enum result_use found = RESULT_IGNORED;
	struct instruction instruction;

	for (int step = 0; step < MAX_STEPS && decode(code, at, &instruction); step++) {
		struct register_sets use = registers_of(word_of(&instruction));

		/* The result may be the first argument of the next call, or that call may have
		 * none. */
		if ((use.read & X0) || is_call(&instruction) ||
		    instruction.flow == FLOW_INDIRECT_JUMP)
			return use.read & X0 ? RESULT_READ : found;
		if (instruction.flow >= FLOW_RETURN)
			return MAX(found, RESULT_RETURNED);
		if (use.written & X0)
			break;
		if (instruction.flow == FLOW_BRANCH && branches < MAX_BRANCHES) {
			enum result_use taken = follow(code, instruction.target, ++branches);

			found = MAX(found, taken);
		}
		at = instruction.flow == FLOW_JUMP ? instruction.target : end_of(&instruction);
	}
	return found;
}

enum result_use result_use_at(const struct code *code, uint32_t at)
{
	return follow(code, at, 0);
}
