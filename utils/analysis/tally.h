/* Counts the calls for totals.h, in one pass on all cores. */
#pragma once

#include "analysis/grouping.h"
#include "analysis/totals.h"

/* A row as a summary keeps it. */
struct tallied {
	uint64_t index; /* a function, or for BY_THREAD a task */
	uint64_t run_time;
	struct statistics statistics;
	struct off_cpu_time asleep;
	struct total_details details;
};

typedef ARRAY(struct tallied) tallied_list;

/* Lists the functions or tasks that have calls or time. */
int tally_calls(const struct grouping *grouping, const struct analysis_request *request,
                tallied_list *list, struct error *error);

/* Merges everything but the percentiles. */
void details_merge(struct total_details *into, const struct total_details *from);
