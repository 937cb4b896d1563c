/* The recorder's side of protocol/shared_plan.h. */
#pragma once

#include "base/array.h"
#include "base/bytes.h"
#include "base/map.h"
#include "protocol/shared_plan.h"

/* A zeroed struct has no plans. */
struct plan_file {
	ARRAY(struct shared_plan) plans;
	struct map positions; /* by the address of the recorder's own copy; plus 1 */
};

/* Appends the plan to the arena's file, unless it is there. NULL if it is small, or has no room. */
const struct shared_plan *share_plan(struct plan_file *plans, int file, struct bytes plan);

/* Call this also when a plan is freed, since another may get its address. */
void plan_file_clear(struct plan_file *plans);
