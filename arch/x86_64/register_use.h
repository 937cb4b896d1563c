/* What code does with the registers that carry arguments, results and addresses from the GOT. */
#pragma once

#include "abi.h"
#include "instruction.h"

/* What a caller does with an integer result. `at` is the address after the call. */
enum result_use result_use_at(struct disassembler *disassembler, const struct code *code,
                              uint32_t at);

/*
 * Whether the argument at this place is gone when the function makes its first call. Unoptimised,
 * clang loads floating-point arguments from the stack into xmm0 before it calls mcount.
 */
bool is_lost_before_hook(struct disassembler *disassembler, const struct code *function,
                         struct place place);

/* Whether the register that a REFERENCE_SLOT_LOAD fills is only called, and never looked at. */
bool is_loaded_only_to_call(struct disassembler *disassembler, const struct code *function,
                            uint32_t load);
