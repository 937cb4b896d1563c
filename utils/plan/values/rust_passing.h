/*
 * Rust's calling convention is unspecified, and DWARF does not tell it from extern "C". So a value
 * is placed only where both have it, or where the location of its parameter shows which is used.
 */
#pragma once

#include "plan/values/passing.h"

/* `by_c` is from passing_of(). */
struct passing rust_argument_passing(Dwarf_Die *function, Dwarf_Die *parameter, Dwarf_Die *type,
                                     struct passing by_c);

enum rust_result {
	RUST_RESULT_UNKNOWN,
	RUST_RESULT_IN_REGISTERS,
	RUST_RESULT_IN_MEMORY,
};

enum rust_result rust_result_of(Dwarf_Die *type);

/* What a closure has captured comes first. Size 0 if that is listed as a parameter, or is none. */
struct passing rust_environment_passing(const struct debug_info *info, Dwarf_Die *function);
