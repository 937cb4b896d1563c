/* As much of an instruction as is needed to move it. Addresses are offsets in the module. */
#pragma once

#include "code/code.h"

enum {
	LONGEST_INSTRUCTION = 15
};

enum flow {
	FLOW_NEXT,
	FLOW_NOTHING, /* padding */
	FLOW_SYSCALL,
	FLOW_CALL,
	FLOW_JUMP,
	FLOW_BRANCH, /* conditional */
	FLOW_INDIRECT_CALL,
	FLOW_INDIRECT_JUMP,
	FLOW_STOP, /* a return or a trap */
	FLOW_UNMOVABLE,
};

struct instruction {
	const uint8_t *bytes;
	uint32_t address;
	uint32_t target; /* of a direct call, jump or branch, or of a RIP-relative operand */
	uint8_t size;
	uint8_t flow;
	uint8_t relative_at;   /* where the distance to `target` is, or 0 */
	uint8_t relative_size; /* 1 or 4 */
	uint8_t modrm_at;
	bool uses_stack_pointer;
};

extern const char disassembler_library[];

/* It gets ready in the background. NULL when memory runs out. */
struct disassembler *disassembler_create(void);

/* False if the library is missing. Nothing can be decoded then. */
bool disassembler_works(struct disassembler *disassembler);
void disassembler_free(struct disassembler *disassembler);

/* False if there is no whole, known instruction at the address. */
bool decode(struct disassembler *disassembler, const struct code *code, uint32_t address,
            struct instruction *instruction);

enum register_use {
	REGISTER_UNTOUCHED,
	REGISTER_CALLED, /* as the target of a call or jump, and nothing else */
	REGISTER_READ,
	REGISTER_OVERWRITTEN,
};

/* What the instruction decoded last does with a general register, numbered as in the encoding. */
enum register_use last_use_of(struct disassembler *disassembler, unsigned number);

static inline uint32_t end_of(const struct instruction *instruction)
{
	return instruction->address + instruction->size;
}

static inline bool is_direct(const struct instruction *instruction)
{
	return instruction->flow == FLOW_CALL || instruction->flow == FLOW_JUMP ||
	       instruction->flow == FLOW_BRANCH;
}

static inline bool is_call(const struct instruction *instruction)
{
	return instruction->flow == FLOW_CALL || instruction->flow == FLOW_INDIRECT_CALL;
}

static inline bool falls_through(const struct instruction *instruction)
{
	return instruction->flow != FLOW_JUMP && instruction->flow != FLOW_INDIRECT_JUMP &&
	       instruction->flow != FLOW_STOP;
}

/* Past an endbr64, which must stay where indirect calls land. */
static inline uint32_t skip_landing_mark(const struct code *code, uint32_t address)
{
	return code->end - address >= 4 &&
	                       memcmp(code_at(code, address), "\xf3\x0f\x1e\xfa", 4) == 0
	               ? address + 4
	               : address;
}
