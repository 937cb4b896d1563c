/* Events that carry arguments or a result. No pointer, however wild, makes these fault. */
#pragma once

#include "system.h"

void emit_entry_with_arguments(struct registers *regs, const struct plan_function *function,
                               const uintptr_t *slot, uint32_t tag);
void emit_entry_with_call_site(uintptr_t sp, uint32_t tag, uintptr_t call_site);
void emit_exit_with_result(struct registers *regs, unsigned result_parts);
