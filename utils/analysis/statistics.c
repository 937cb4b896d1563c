#include "analysis/statistics.h"

#include <math.h>

void time_stats_merge(struct time_stats *into, const struct time_stats *from, bool is_first)
{
	into->sum += from->sum;
	into->sum_of_squares += from->sum_of_squares;
	into->estimates += from->estimates;
	into->taken_out += from->taken_out;
	if (is_first || from->min < into->min ||
	    (from->min == into->min && from->min_start < into->min_start)) {
		into->min = from->min;
		into->min_start = from->min_start;
	}
	if (is_first || from->max > into->max ||
	    (from->max == into->max && from->max_start < into->max_start)) {
		into->max = from->max;
		into->max_start = from->max_start;
	}
}

void statistics_merge(struct statistics *into, const struct statistics *from)
{
	into->total += from->total;
	into->self += from->self;
	if (!from->calls)
		return;
	time_stats_merge(&into->totals, &from->totals, !into->calls);
	time_stats_merge(&into->selves, &from->selves, !into->calls);
	into->calls += from->calls;
}

uint64_t time_stats_relative_error(const struct time_stats *spread, uint64_t calls)
{
	if (!calls || !spread->sum)
		return 0;

	double mean = (double)spread->sum / (double)calls;
	double variance = fmax(spread->sum_of_squares / (double)calls - mean * mean, 0);
	return (uint64_t)fmin(sqrt(variance / (double)calls) / mean * 10000 + 0.5, 1e15);
}
