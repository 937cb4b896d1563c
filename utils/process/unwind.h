/* Unwinds a stack by one frame. libdw can do that too, but gives the registers only since 0.188. */
#pragma once

#include <elfutils/libdwfl.h>

#include "process/ptrace_stop.h"

struct unwinding {
	Dwfl *modules;
	bool (*read_word)(void *context, uint64_t address, uint64_t *word);
	void *context;
	uint64_t pc, registers[DWARF_REGISTER_COUNT];
	bool was_interrupted; /* pc is the next instruction to run, and not a return address */
};

/* Moves to the caller's frame. False if there is none, or if it cannot be found. */
bool unwind_step(struct unwinding *state);
