/* Writing patches, and the annex that they lead to. */
#pragma once

#include "code/changes.h"
#include "instruction.h"

enum {
	LONG_JUMP = 5,
	SHORT_JUMP = 2
};

void edit_init(struct edit *edit);

/* Each of these replaces code in the module. */
void patch_jump_to_annex(struct edit *edit, const struct code *code, uint32_t at,
                         uint32_t annex_offset);
void patch_short_jump(struct edit *edit, const struct code *code, uint32_t at, uint32_t target);
void patch_branch_to_annex(struct edit *edit, const struct instruction *branch,
                           uint32_t annex_offset);
void patch_short_branch(struct edit *edit, const struct instruction *branch, uint32_t target);

/* The function that starts at `at` returns at once. */
void patch_return(struct edit *edit, const struct code *code, uint32_t at);

/* Five or more bytes of nothing become a call of HOOK_ENTRY. */
void patch_sled(struct edit *edit, const struct code *code, uint32_t at, uint32_t end);

/* The function at `at` becomes the hook. */
void patch_jump_to_hook(struct edit *edit, const struct code *code, uint32_t at, enum hook hook);

/*
 * A reference to a GOT slot passes a hook on its way to the slot's target. `host` is the function
 * around it, or empty.
 */
void patch_library_call(struct edit *edit, struct disassembler *disassembler,
                        const struct code *code, const struct code *host,
                        const struct reference *reference, uint32_t function);

/* The PLT entry at `at` leads to the hook without the loader. */
void bind_linkage_entry(struct edit *edit, const struct code *code, uint32_t at, enum hook hook);

/* Returns the end of the call if it now leads to a trampoline, else 0. */
uint32_t patch_compiled_call(struct edit *edit, const struct compiled_call *call);

/* These append to the annex. */
uint32_t begin_trampoline(struct edit *edit);

/* Has the hook run for the function that starts at `entry`. */
void put_trampoline_start(struct edit *edit, uint32_t entry, uint32_t function);
void put_jump_to_module(struct edit *edit, uint32_t target);
bool can_move(const struct instruction *instruction);

/* A branch's distance comes last, and leads to the module until it is redirected. */
void put_moved(struct edit *edit, const struct instruction *instruction);
void redirect_within_annex(struct edit *edit, uint32_t branch_end, uint32_t annex_offset);

/* Leads to the instruction after it in the module, unless its copy never runs on. */
void put_jump_back(struct edit *edit, const struct instruction *last_moved);

/* What takes the place of the system call at `at`. */
void put_watched_syscall(struct edit *edit, uint32_t at);
