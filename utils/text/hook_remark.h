/* What a report says when the hooks distort it. */
#pragma once

#include "text/report.h"

/*
 * If the hooks of timed calls took over a fifth of the run: a line on that, and one on how to
 * record without the worst of it.
 */
void remark_on_hook_cost(struct buffer *remarks, const struct report *report);
