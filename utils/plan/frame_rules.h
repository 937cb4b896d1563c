/* Answers the runtime as it unwinds a stack: see protocol/heap.h. */
#pragma once

#include "plan/planner.h"
#include "protocol/heap.h"

/* For a return address, as it is in the module's file. It names the function in the trace. */
struct frame_rule frame_rule_at(struct planner *planner, struct module *module, uint64_t address);
