/* Events that carry arguments or a result. No pointer, however wild, makes these fault. */
#pragma once

#include "modules.h"
#include "protocol/event.h"

/* The words are in place after the first event, and stop at `end`. */
void emit_values(struct ring_event *events, uintptr_t sp, uint32_t tag, const uint64_t *end);

void emit_entry_with_arguments(struct registers *regs, const struct plan_function *function,
                               const uintptr_t *slot, uint32_t tag);
void emit_entry_with_call_site(uintptr_t sp, uint32_t tag, uintptr_t call_site);

/* `slot` holds the stack pointer at the probe, and the registers follow it. */
void emit_probe(const struct module *module, uint32_t index, const uintptr_t *slot);
void emit_exit_with_result(struct registers *regs, const uintptr_t *slot, uint32_t tag,
                           unsigned result_parts);
