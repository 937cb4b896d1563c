/* The columns of a call tree. */
#pragma once

#include "analysis/statistics.h"
#include "text/fields.h"

enum graph_field {
	GRAPH_TOTAL,
	GRAPH_SELF,
	GRAPH_ADDRESS,
	GRAPH_TOTAL_AVG, /* this field and the following ones need spreads */
	GRAPH_TOTAL_MAX,
	GRAPH_TOTAL_MIN,
	GRAPH_SELF_AVG,
	GRAPH_SELF_MAX,
	GRAPH_SELF_MIN,
	GRAPH_TOTAL_ESTIMATES, /* this field and the next are counts, and are not in "all" */
	GRAPH_SELF_ESTIMATES,
	GRAPH_FIELD_COUNT
};

extern const struct field graph_fields[GRAPH_FIELD_COUNT];

/* Returns 0 for GRAPH_ADDRESS, which is not a time. */
uint64_t graph_field_value(enum graph_field field, const struct statistics *statistics);

/* The least exact of the shortest and longest times among the `chosen` fields. */
enum timing graph_timing(field_set chosen, const struct statistics *statistics);
