/* What is looked at around calls, for -W and the read= action. `parts` are of enum result_part. */
#pragma once

#include "protocol/plan.h"

void watch_variable(uintptr_t address, const struct plan_data_site *data_site);
void unwatch_variables(uintptr_t start, uintptr_t end);

/* `sp` is that of the call's events. */
void observe_before_entry(unsigned parts, uintptr_t sp);
void observe_after_entry(unsigned parts, uintptr_t sp);
void observe_before_exit(unsigned parts, uintptr_t sp);
