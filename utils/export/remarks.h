/* What a table of totals needs said about it. Each remark is one line. */
#pragma once

#include "export/report.h"

/* If the hooks took over a fifth of the run: that, and how to record without the worst of it. */
void remark_on_hook_cost(struct buffer *remarks, const struct report *report);

/* Names each function that has regressed by more than `percent`. Returns 1 if any has, 0, or -1. */
int remark_on_growth(struct buffer *remarks, const struct paired_totals *totals, double percent,
                     struct error *error);

/* After the name of a function that was unhooked so long into the run, unless that is 0. */
void put_partial_mark(struct buffer *out, uint64_t unhooked_after);

/* At least 1. */
static inline uint64_t time_into(const struct trace *trace, uint64_t time)
{
	return time > trace->first_time ? time - trace->first_time : 1;
}
