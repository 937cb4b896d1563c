/* Plans and trampolines that several attached processes share: see protocol/shared_plan.h. */
#pragma once

#include "mailbox.h"
#include "modules.h"

/* The arena's descriptor while an attach has it open, else -1. */
void sharing_use_file(int descriptor);

/* NULL if the plan is not shared. */
struct plan *map_shared_plan(struct conversation *talk, struct module *module);

/* Maps the copy over the module's empty trampoline area, if there is one that fits. */
bool take_shared_area(const struct module *module, uint8_t *area, size_t size);
void offer_area(const struct module *module, const uint8_t *area, size_t size);
