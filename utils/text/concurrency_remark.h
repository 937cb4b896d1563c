/* Says in one line how many threads were at work at once. */
#pragma once

#include "read/view.h"

/* Says nothing of a single thread, or if the trace cannot tell. */
void remark_on_concurrency(struct buffer *remarks, struct view *view);
