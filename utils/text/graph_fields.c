#include "text/graph_fields.h"

const struct field graph_fields[GRAPH_FIELD_COUNT] = {
	[GRAPH_TOTAL] = { "total", "total-time", "TOTAL TIME", 10 },
	[GRAPH_SELF] = { "self", "self-time", "SELF TIME", 10 },
	[GRAPH_ADDRESS] = { "addr", "address", "ADDRESS  ", 12 },
	[GRAPH_TOTAL_AVG] = { "total-avg", NULL, "TOTAL AVG", 10 },
	[GRAPH_TOTAL_MAX] = { "total-max", NULL, "TOTAL MAX", 10 },
	[GRAPH_TOTAL_MIN] = { "total-min", NULL, "TOTAL MIN", 10 },
	[GRAPH_SELF_AVG] = { "self-avg", NULL, "SELF AVG", 10 },
	[GRAPH_SELF_MAX] = { "self-max", NULL, "SELF MAX", 10 },
	[GRAPH_SELF_MIN] = { "self-min", NULL, "SELF MIN", 10 },
	[GRAPH_TOTAL_ESTIMATES] = { "total-est", NULL, "TOTAL EST.", 10 },
	[GRAPH_SELF_ESTIMATES] = { "self-est", NULL, "SELF EST.", 10 },
};

uint64_t graph_field_value(enum graph_field field, const struct statistics *statistics)
{
	uint64_t calls = MAX(statistics->calls, 1);
	const uint64_t values[GRAPH_FIELD_COUNT] = {
		[GRAPH_TOTAL] = statistics->total,
		[GRAPH_SELF] = statistics->self,
		[GRAPH_TOTAL_AVG] = statistics->totals.sum / calls,
		[GRAPH_TOTAL_MAX] = statistics->totals.max,
		[GRAPH_TOTAL_MIN] = statistics->totals.min,
		[GRAPH_SELF_AVG] = statistics->selves.sum / calls,
		[GRAPH_SELF_MAX] = statistics->selves.max,
		[GRAPH_SELF_MIN] = statistics->selves.min,
		[GRAPH_TOTAL_ESTIMATES] = statistics->totals.estimates,
		[GRAPH_SELF_ESTIMATES] = statistics->selves.estimates,
	};

	return values[field];
}

enum timing graph_timing(field_set chosen, const struct statistics *statistics)
{
	bool of_self = chosen & (1 << GRAPH_SELF_MAX | 1 << GRAPH_SELF_MIN);
	bool of_total = chosen & (1 << GRAPH_TOTAL_MAX | 1 << GRAPH_TOTAL_MIN);

	return of_self || of_total ? statistics_timing(statistics, of_self) : TIMING_MEASURED;
}
