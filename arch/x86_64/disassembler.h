/* Which registers an instruction uses. That takes a whole disassembler, which is capstone. */
#pragma once

#include "instruction.h"

enum register_use {
	REGISTER_UNTOUCHED,
	REGISTER_CALLED, /* as the target of a call or jump, and nothing else */
	REGISTER_READ,   /* or the instruction is not known */
	REGISTER_OVERWRITTEN,
};

/* For a general register, numbered as in the encoding. */
enum register_use register_use_of(const struct instruction *instruction, unsigned number);
