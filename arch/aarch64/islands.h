/* A conditional branch cannot reach the annex. So it moves to an island there, which a jump can. */
#pragma once

#include "edit.h"

/* Has the jumps and branches in `code` that lead to `target` lead to `copy` in the annex instead.
 */
void redirect_branches(struct edit *edit, const struct code *code, uint32_t target, uint32_t copy);
