/* What code does with the registers that carry arguments, results and addresses from the GOT. */
#pragma once

#include "abi.h"
#include "instruction.h"

/* What a caller does with an integer result. `at` is the address after the call. */
enum result_use result_use_at(const struct code *code, uint32_t at);

/* Whether the register that a REFERENCE_SLOT_LOAD fills is only called, and never looked at. */
bool is_loaded_only_to_call(const struct code *function, uint32_t load);

/* The name of a library that these needed and could not load, or NULL. */
const char *missing_disassembler(void);
