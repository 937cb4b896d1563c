/* From a real return address to its stub, and back. */
#pragma once

#include "index.h"

extern const char return_stubs[];
extern struct stub stubs[MAX_STUBS];

static inline bool is_stub(uintptr_t address)
{
	return address - (uintptr_t)return_stubs < (uintptr_t)MAX_STUBS * STUB_SIZE;
}

static inline const struct stub *stub_data(uintptr_t address)
{
	return &stubs[(address - (uintptr_t)return_stubs) / STUB_SIZE];
}

static inline uintptr_t real_return_address(uintptr_t address)
{
	return is_stub(address) ? stub_data(address)->real_return : address;
}

/*
 * The stub that returns to `address`, which may itself be a stub, and captures at least these parts
 * of the result. Adds what it learns of the caller to `tag`. Returns 0 if the address must stay.
 * `is_predicted` is for calls that trampoline_hook will handle alone.
 */
uintptr_t stub_for(uintptr_t address, unsigned result_parts, bool is_predicted, uint32_t *tag);

/* Where trampoline_hook jumps when it has put in this stub. */
uintptr_t way_to_trampoline(uintptr_t stub, uint32_t tag);

/* The same, for a stub that records nothing. It only shows that the call is still open. */
uintptr_t silent_stub_for(uintptr_t address);

/* One of the CALLER_ values. */
uint32_t caller_kind(uintptr_t address);

/* The first module that exports an unwinder decides which one throws exceptions. */
void returns_note_unwinder(enum unwinder unwinder);
enum unwinder returns_unwinder(void);

/* The stubs stay from one recording to the next, but what is hooked may change. */
void returns_review(void);
