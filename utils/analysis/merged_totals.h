/*
 * The totals of a merged trace are the sums of its members'. So each member's summaries, digests,
 * counts and samples serve as ever, and one member's tables are in memory at a time.
 */
#pragma once

#include "analysis/totals.h"

typedef int (*member_adder)(void *context, struct view *member,
                            const struct analysis_request *request, total_list *rows,
                            struct error *error);

/* As total_by(), with `add_up` in its place for each member. It also sets the rows' spreads. */
int merge_totals(struct view *view, const struct analysis_request *request, member_adder add_up,
                 void *context, total_list *rows, struct error *error);

/* Moves the times at which a member's shortest and longest calls began to the merged clock. */
void shift_statistics(struct statistics *statistics, const struct trace_member *member);
