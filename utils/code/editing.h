/* Writing patches, and the trampoline area that they lead to. Each CPU's edit.c has these
 * functions. */
#pragma once

#include "code/changes.h"

/* Each patch_ function replaces code in the module. */
void patch_jump_to_trampoline(struct edit *edit, uint32_t at, uint32_t area_offset);
void patch_branch_to_trampoline(struct edit *edit, const struct instruction *branch,
                                uint32_t area_offset);

/* The short jump or branch at `at` leads to an island. It is never asked for without SHORT_JUMP. */
void patch_short_jump(struct edit *edit, uint32_t at, uint32_t target);
void patch_short_branch(struct edit *edit, const struct instruction *branch, uint32_t target);

/* A reference to a GOT slot leads to its thunk instead. */
void patch_rerouted(struct edit *edit, const struct code *code, const struct reference *reference,
                    uint32_t thunk);

/* The function that starts at `at` returns at once. */
void patch_return(struct edit *edit, const struct code *code, uint32_t at);

/* The function or PLT entry at `at` becomes the runtime's mcount or __fentry__. */
void patch_compiled_hook(struct edit *edit, const struct code *code, uint32_t at, enum hook hook);

/*
 * Routes the first system call from `start` on, and before `end`, through the hooks. Returns the
 * end of that instruction, or 0 if there is none that can be. The code before it must then stay.
 */
uint32_t patch_system_call(struct edit *edit, const struct code *code, uint32_t start,
                           uint32_t end);

/* Turns the call that starts at these bytes into a no-op, and returns its size. */
unsigned silence_call(uint8_t *bytes);

/* Aligns the trampoline area, to which each put_ function appends. Returns where the next code will
 * be. */
uint32_t begin_trampoline(struct edit *edit);

/* From here on, the caller has noted the origin of the first instruction that is put. */
void put_hook_call(struct edit *edit, const struct hook_call *call,
                   const struct instruction *instruction);

/* Calls the hook for an entry, and then goes where the reference would. Returns its start. */
uint32_t put_library_thunk(struct edit *edit, const struct code *code,
                           const struct reference *reference, uint32_t site);

/* For any instruction but a direct jump or branch. A call returns to its old place. */
void put_moved(struct edit *edit, const struct instruction *instruction);
void put_rerouted(struct edit *edit, const struct instruction *instruction, uint32_t thunk);

/* Each function here ends with a jump that is yet to be aimed, and returns its position. */
uint32_t put_jump(struct edit *edit);
uint32_t put_branch(struct edit *edit, const struct instruction *branch);
uint32_t put_unless_taken(struct edit *edit, const struct instruction *branch);

void aim_at_module(struct edit *edit, uint32_t position, uint32_t target);
void aim_at_trampoline(struct edit *edit, uint32_t position, uint32_t area_offset);
