/* Machine code, as far as it is alike on every CPU. Addresses are offsets in the module. */
#pragma once

#include "base/array.h"

/* A stretch of a module's code. */
struct code {
	const uint8_t *bytes;
	uint32_t start, end;
};

static inline const uint8_t *code_at(const struct code *code, uint32_t address)
{
	return code->bytes + (address - code->start);
}

static inline int32_t load_int32(const uint8_t *bytes)
{
	int32_t value;

	memcpy(&value, bytes, sizeof(value));
	return value;
}

enum flow {
	FLOW_NEXT,
	FLOW_NOTHING, /* a no-op, as assemblers pad with */
	FLOW_SYSCALL,
	FLOW_CALL,
	FLOW_JUMP,
	FLOW_BRANCH, /* conditional */
	FLOW_INDIRECT_CALL,
	FLOW_INDIRECT_JUMP,
	FLOW_RETURN,
	FLOW_TRAP,
};

/* What an instruction that is no direct call, jump or branch does with its `target`. */
enum operand_use {
	OPERAND_NONE,
	OPERAND_ADDRESS,  /* takes its address */
	OPERAND_DATA,     /* reads or writes there */
	OPERAND_CONSTANT, /* it is a plain number, which may be an absolute address */
};

/* What an instruction does with the CPU's flags. */
enum flags_use {
	FLAGS_UNREAD, /* it may change some */
	FLAGS_KEPT,
	FLAGS_READ,
	FLAGS_SET, /* all of them */
};

/* As much of an instruction as is needed to follow it and to move it. See each CPU's decode(). */
struct instruction {
	const uint8_t *bytes;
	uint32_t address;
	uint32_t target;
	uint8_t size;
	uint8_t flow, operand_use, flags_use;
	uint8_t relative_at;   /* where the distance to `target` starts, if it has whole bytes */
	uint8_t relative_size; /* in bytes */
	uint8_t modrm_at;
	bool is_fixed;       /* it means something else in another place */
	bool adjusts_stack;  /* as prologues and epilogues do */
	bool pops;           /* the top of the stack, into a register */
	bool switches_stack; /* it gives the stack pointer a value from elsewhere */
	bool is_indexed;     /* it may be a step in reading a table */
};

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
	return instruction->flow != FLOW_JUMP && instruction->flow < FLOW_INDIRECT_JUMP;
}

/* Sets of registers have a bit for each general one, and this for the flags. */
#define FLAGS_REGISTER (1U << 31)
#define ALL_REGISTERS UINT32_MAX

/* `read` may have too many, and `overwritten` too few. */
struct register_flow {
	uint32_t read, overwritten;
};

/* No other store may come between an exclusive load and its store, or that would never succeed. */
enum exclusive_use {
	EXCLUSIVE_NONE,
	EXCLUSIVE_LOAD,
	EXCLUSIVE_STORE,
};

/* An address that an instruction puts into a register. */
struct address_load {
	uint32_t target;
	enum operand_use use;
	bool is_first_argument; /* the register is that of a call's first argument */
};

enum reference_kind {
	REFERENCE_CALL = 1 << 0,
	REFERENCE_JUMP = 1 << 1,
	REFERENCE_BRANCH = 1 << 2,
	REFERENCE_SLOT_CALL = 1 << 3, /* the target is where the address is kept */
	REFERENCE_SLOT_JUMP = 1 << 4,
	REFERENCE_SLOT_LOAD = 1 << 5,
	REFERENCE_ADDRESS = 1 << 6,
};

struct reference {
	uint32_t at, end; /* from the opcode, without prefixes */
	uint32_t target;
	enum reference_kind kind;
};

/* next_reference() is in arch.h. */
#define FOR_EACH_REFERENCE(reference, code, kinds)                                                 \
	for (struct reference reference = { .at = (code)->start - 1 };                             \
	     next_reference(code, kinds, &(reference));)

/* What a caller does with an integer result. */
enum result_use {
	RESULT_IGNORED,
	RESULT_RETURNED, /* it is still in its register when the caller returns */
	RESULT_READ,
};
