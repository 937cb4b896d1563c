/* All the waiting of a view, by cause, and within each cause by object and call path. */
#pragma once

#include "analysis/shown_waits.h"

struct wait_sum {
	uint64_t time, count, longest;
};

struct wait_place {
	struct wait_sum sum;
	uint64_t bytes;
	struct shown_wait longest;
	bool has_several_objects; /* such as one socket for each client */
};

struct cause_total {
	struct wait_sum sum;
	enum wait_cause cause;
	bool is_idling;
	ARRAY(struct wait_place) places; /* the longest first */
};

struct wait_totals {
	struct wait_causes causes;
	struct path_table paths;
	/* Those of idling last, and otherwise the longest first. Some have no waits. */
	struct cause_total by_cause[2 * CAUSE_COUNT];
};

/* Free the totals even after a failure. */
int add_up_waits(struct view *view, struct wait_totals *totals, struct error *error);
void wait_totals_free(struct wait_totals *totals);
