/* What code does with the registers that carry arguments and results. */
#pragma once

#include "abi.h"
#include "instruction.h"

/* What a caller does with an integer result. `at` is the address after the call. */
enum result_use result_use_at(struct disassembler *disassembler, const struct code *code,
                              uint32_t at);

/* No argument is ever lost, since the hook comes before all of the function's own code. */
static inline bool is_lost_before_hook(struct disassembler *disassembler,
                                       const struct code *function, struct place place)
{
	(void)disassembler;
	(void)function;
	(void)place;
	return false;
}
