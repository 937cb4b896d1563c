/* What is said of the members of a merged trace. */
#pragma once

#include "text/report.h"

/* A line for each, in the place of the facts of a single run. */
void print_members(struct printer *printer, const struct trace *trace);

/* Says how many traces are added up, and which of them stands out most. */
void remark_on_members(struct buffer *remarks, const struct report *report);

/* For a comparison: says so if its sides have different numbers of traces. */
void remark_on_unlike_members(struct buffer *remarks, struct view *const views[2]);

/* For a view in order of time: says so if some members are not aligned exactly. */
void remark_on_alignment(struct buffer *remarks, const struct trace *trace);
