/*
 * The disassembler. Relocating its tables for all CPUs takes a quarter of a short recording, and
 * few commands need it. So it is not linked, but loaded on first use and then kept.
 */
#pragma once

#include <capstone/capstone.h>

#define CAPSTONE_FUNCTIONS(X)                                                                      \
	X(open) X(close) X(option) X(malloc) X(free) X(disasm_iter) X(regs_access)
#define DECLARE_CAPSTONE_FUNCTION(name) __typeof__(cs_##name) *name;

struct capstone {
	CAPSTONE_FUNCTIONS(DECLARE_CAPSTONE_FUNCTION)
};

/* NULL if the library is missing. Any thread may call this. */
const struct capstone *load_capstone(void);
