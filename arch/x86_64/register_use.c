#include "abi.h"
#include "instruction.h"

#include "base/array.h"
#include "disassembler.h"
#include "scan.h"

/* As in the encoding. */
enum register_number {
	RAX,
	RCX,
	RDX,
	RBX,
	RSP,
	RBP,
	RSI,
	RDI,
	R8,
	R9,
	R10,
	R11,
	R12
};

enum {
	MAX_RESULT_STEPS = 48,
	MAX_RESULT_BRANCHES = 3,
	MAX_LOAD_WALK = 4096,
	SLOT_LOAD_SIZE = 7
};

static enum result_use follow_result(const struct code *code, uint32_t at, unsigned branches)
{
	enum result_use found = RESULT_IGNORED;
	struct instruction instruction;

	for (int step = 0; step < MAX_RESULT_STEPS && at >= code->start && at < code->end &&
	                   decode(code, at, &instruction);
	     step++) {
		enum register_use use = register_use_of(&instruction, RAX);

		if (use == REGISTER_READ || use == REGISTER_CALLED)
			return RESULT_READ;
		if (instruction.flow >= FLOW_RETURN)
			return MAX(found, RESULT_RETURNED);
		if (use == REGISTER_OVERWRITTEN || is_call(&instruction) ||
		    instruction.flow == FLOW_INDIRECT_JUMP)
			break;
		if (instruction.flow == FLOW_BRANCH && branches < MAX_RESULT_BRANCHES) {
			enum result_use taken = follow_result(code, instruction.target, ++branches);

			found = MAX(found, taken);
		}
		at = instruction.flow == FLOW_JUMP ? instruction.target : end_of(&instruction);
	}
	return found;
}

enum result_use result_use_at(const struct code *code, uint32_t at)
{
	return follow_result(code, at, 0);
}

struct load_walk {
	const struct code *segment, *function;
	unsigned number; /* of the register */
	ARRAY(uint32_t) pending;
	uint8_t *seen;
	size_t steps;
	bool is_called;
};

static bool is_callee_saved(unsigned number)
{
	return number == RBX || number == RBP || number >= R12;
}

/* Whether the ABI lets another function see the register at this instruction. */
static bool hands_over(const struct instruction *instruction, unsigned number)
{
	const unsigned arguments = 1 << RDI | 1 << RSI | 1 << RDX | 1 << RCX | 1 << R8 | 1 << R9;
	const unsigned results = 1 << RAX | 1 << RDX;

	return (instruction->flow >= FLOW_RETURN ? results : arguments) >> number & 1;
}

/* A retpoline that the register goes through stands for an indirect call or jump. */
static enum register_use use_in_step(const struct load_walk *walk, struct instruction *step)
{
	bool is_inline = retpoline_register(walk->segment, step->address) == (int)walk->number;

	if (!is_inline && !(is_direct(step) && step->flow != FLOW_BRANCH &&
	                    retpoline_register(walk->segment, step->target) == (int)walk->number))
		return register_use_of(step, walk->number);
	step->flow = is_call(step) && !is_inline ? FLOW_INDIRECT_CALL : FLOW_INDIRECT_JUMP;
	return REGISTER_CALLED;
}

/* Follows one path until the register dies. False if its value may be seen. */
static bool follow_loaded_register(struct load_walk *walk, uint32_t at)
{
	const struct code *function = walk->function;
	struct instruction instruction;

	for (; at < function->end && !walk->seen[at - function->start]; at = end_of(&instruction)) {
		walk->seen[at - function->start] = true;
		if (walk->steps++ > MAX_LOAD_WALK || !decode(function, at, &instruction))
			return false;

		enum register_use use = use_in_step(walk, &instruction);
		bool leaves = is_call(&instruction) || instruction.flow >= FLOW_INDIRECT_JUMP;
		walk->is_called |= use == REGISTER_CALLED;
		if (use == REGISTER_OVERWRITTEN)
			return true;
		if (use == REGISTER_READ || (leaves && hands_over(&instruction, walk->number)) ||
		    (instruction.flow == FLOW_INDIRECT_JUMP && use != REGISTER_CALLED))
			return false;
		if (is_call(&instruction) && use == REGISTER_CALLED &&
		    !is_callee_saved(walk->number))
			return true;
		if (is_direct(&instruction) && !is_call(&instruction) &&
		    (instruction.target < function->start || instruction.target >= function->end ||
		     !ARRAY_PUSH(&walk->pending, instruction.target)))
			return false;
		if (!falls_through(&instruction))
			break;
	}
	return true;
}

bool is_loaded_only_to_call(const struct code *segment, uint32_t function_start,
                            uint32_t function_end, uint32_t load)
{
	const struct code function = { code_at(segment, function_start), function_start,
		                       function_end };
	const uint8_t *bytes = code_at(segment, load);
	struct load_walk walk = { segment, &function, (bytes[0] & 4) << 1 | (bytes[2] >> 3 & 7),
		                  .seen = calloc(function_end - function_start, 1) };
	bool is_safe = walk.seen && follow_loaded_register(&walk, load + SLOT_LOAD_SIZE);

	while (is_safe && walk.pending.count)
		is_safe = follow_loaded_register(&walk, walk.pending.items[--walk.pending.count]);
	free(walk.seen);
	free(walk.pending.items);
	return is_safe && walk.is_called;
}
