/* Where the assembly and the C of the runtime meet. */
#pragma once

#include "cpu.h"

#define EXPORTED __attribute__((visibility("default")))

/* In assembly. */
void mcount_hook(void);
void mcount_trampoline_hook(void);
void entry_hook(void);
void trampoline_hook(void);
void skip_stub_call(void);
void library_jump_hook(void);
void library_call_hook(void);
void exit_hook(void);
void integer_exit_hook(void);
void predicted_exit_hook(void);
void predicted_integer_exit_hook(void);
void silent_exit_hook(void);
void result_hooks(void);
void before_syscall_hook(void);
void after_syscall_hook(void);
void return_from_signal(void);
void hooked_nothing(void); /* an empty function with a patched entry */
extern const char hooked_nothing_site[];

/* Called by them. */
void start_in_static_program(uintptr_t *initial_stack, char *variable);
void hook_enter(struct registers *regs, enum hook kind);
void hook_exit(struct registers *regs, unsigned result_parts);
void hook_before_syscall(struct registers *regs);
void hook_after_syscall(struct registers *regs);
void hook_cyg_enter(uintptr_t address, uintptr_t call_site, const uintptr_t *hook_slot,
                    const uintptr_t *frame_pointer);
void hook_cyg_exit(uintptr_t address, uintptr_t call_site, const uintptr_t *hook_slot);

static inline void fill_hook_table(uintptr_t table[HOOK_COUNT])
{
	table[HOOK_MCOUNT] = (uintptr_t)mcount_hook;
	table[HOOK_ENTRY] = (uintptr_t)entry_hook;
	table[HOOK_TRAMPOLINE] = (uintptr_t)trampoline_hook;
	table[HOOK_MCOUNT_TRAMPOLINE] = (uintptr_t)mcount_trampoline_hook;
	table[HOOK_LIBRARY_JUMP] = (uintptr_t)library_jump_hook;
	table[HOOK_LIBRARY_CALL] = (uintptr_t)library_call_hook;
	table[HOOK_BEFORE_SYSCALL] = (uintptr_t)before_syscall_hook;
	table[HOOK_AFTER_SYSCALL] = (uintptr_t)after_syscall_hook;
}
