/* Remarks on answers that cover only a part, because some modules had no hooks. */
#pragma once

#include "text/report.h"

/* For an answer about the function that `name`, which may be NULL, stands for. */
void remark_on_untraced_callers(struct buffer *remarks, struct view *view, const char *name);

/* If much of the time is in libraries whose own functions do not show. */
void remark_on_hookless_libraries(struct buffer *remarks, const struct report *report);
