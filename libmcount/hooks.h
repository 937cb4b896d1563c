/* Where the assembly and the C of the runtime meet. */
#pragma once

#include "cpu.h"
#include "protocol/hook_state.h"

#define EXPORTED __attribute__((visibility("default")))

/* In assembly, for sites. A site starts with unsettled_hook, which only leads to hook_in_c. */
void unsettled_hook(void);
void hook_in_c(void);
void ignoring_hook(void);
void late_exit_hook(void);
extern const uintptr_t entry_hooks[ENTRY_HOOK_VARIANTS], exit_hooks[HOOK_VARIANTS];
extern const uintptr_t tail_jump_hooks[4];

/* These leave the event to C if the thread is on another CPU than before, and else go on as above.
 */
extern const uintptr_t cpu_entry_hooks[ENTRY_HOOK_VARIANTS], cpu_exit_hooks[HOOK_VARIANTS];

/* The rest of the assembly. */
void cyg_enter_hook(void);
void cyg_exit_hook(void);
void mcount_hook(void);
void fentry_hook(void);
void return_from_signal(void);
void hooked_nothing(struct site *entry, struct site *exit); /* an empty function */

/* Called by it. */
void start_in_static_program(uintptr_t *initial_stack, char *variable);
void hook_site(struct registers *regs, struct site *site);
void hook_compiled(struct registers *regs, enum hook kind);
void hook_cyg_enter(uintptr_t address, uintptr_t call_site, const uintptr_t *hook_slot,
                    const uintptr_t *frame_pointer);
void hook_cyg_exit(uintptr_t address, uintptr_t call_site, const uintptr_t *hook_slot);

/* In spawn.c, for hook_site(). */
void hook_before_syscall(struct registers *regs);
void hook_after_syscall(struct registers *regs);
