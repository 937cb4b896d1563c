/* What code does with the registers that carry arguments and results. */
#pragma once

#include "abi.h"
#include "instruction.h"

/* What a caller does with an integer result. `at` is the address after the call. */
enum result_use result_use_at(const struct code *code, uint32_t at);

/* No reference here is a REFERENCE_SLOT_LOAD. */
static inline bool is_loaded_only_to_call(const struct code *function, uint32_t load)
{
	(void)function;
	(void)load;
	return false;
}

/* Instructions are regular enough to do without a library. */
static inline const char *missing_disassembler(void)
{
	return NULL;
}
