/*
 * Unwind rules for code that libgcc cannot find by itself: trampolines, and in a static program the
 * runtime. Without them, an exception from a signal handler would end in terminate().
 */
#pragma once

#include "system.h"

/* Diverts _Unwind_Find_FDE if it asks about such code. */
bool answer_for_our_frames(struct registers *regs);
