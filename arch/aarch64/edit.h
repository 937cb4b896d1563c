/* Writing patches, and the annex that they lead to. Every patch is one instruction. */
#pragma once

#include "code/changes.h"
#include "instruction.h"

void edit_init(struct edit *edit);

/* Each of these replaces code in the module. */
void patch_jump_to_annex(struct edit *edit, const struct code *code, uint32_t at,
                         uint32_t annex_offset);

/* The function that starts at `at` returns at once. */
void patch_return(struct edit *edit, const struct code *code, uint32_t at);

/* The br or blr of a reference through a slot passes a hook on its way. */
void patch_library_call(struct edit *edit, struct disassembler *disassembler,
                        const struct code *code, const struct code *host,
                        const struct reference *reference, uint32_t function);

/* The PLT entry at `at` leads to the hook without the loader. */
void bind_linkage_entry(struct edit *edit, const struct code *code, uint32_t at, enum hook hook);

/* Returns the end of the call if it now leads to a trampoline, else 0. */
uint32_t patch_compiled_call(struct edit *edit, const struct compiled_call *call);

/* These append to the annex. */
void put_entry_hook(struct edit *edit, uint32_t function);

/* The same, at `at` in a function that has just signed its return address with that instruction. */
void put_signed_entry_hook(struct edit *edit, uint32_t function, uint32_t at, uint32_t signing);

void put_jump_to_module(struct edit *edit, uint32_t target);
bool can_move(const struct instruction *instruction);

/* Whatever the instruction does, leaving out the jump back to the one that follows it. */
void put_moved(struct edit *edit, const struct instruction *instruction);

/* The same for a jump or a branch that is to lead into the annex instead. */
void put_redirected(struct edit *edit, const struct instruction *branch, uint32_t annex_offset);

/* What comes before the system call at `at`, or takes its place. */
void put_watched_syscall(struct edit *edit, uint32_t at);
