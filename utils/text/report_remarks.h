/* What the reader of a report should know about its figures. Each remark is one line. */
#pragma once

#include "text/report.h"

/* Every remark on a report but that on estimates, whose advice depends on the command. */
void remark_on_report(struct buffer *remarks, const struct report *report);

/* As remark_on_estimates(), for each view that is not NULL. */
void remark_on_both_estimates(struct buffer *remarks, struct view *const views[2],
                              const char *fields);

/* If only one of two traces has context switches, and they are not hidden. */
void remark_on_unlike_switches(struct buffer *remarks, struct view *const views[2]);

/* If only one of two traces has untimed calls. */
void remark_on_unlike_timing(struct buffer *remarks, struct view *const views[2]);
