#include "export/report_columns.h"

#include "base/units.h"

#define GETTER(name, expression)                                                                   \
	static uint64_t name(const struct report_column *column, const struct trace *trace,        \
	                     const struct total_row *row)                                          \
	{                                                                                          \
		const struct statistics *all = &row->statistics;                                   \
		const struct spread *spread =                                                      \
			column->subject == OF_TOTAL ? &all->totals : &all->selves;                 \
                                                                                                   \
		(void)trace;                                                                       \
		(void)spread;                                                                      \
		return expression;                                                                 \
	}

GETTER(sum, column->subject == OF_TOTAL ? all->total : all->self)
GETTER(average, all->calls ? spread->sum / all->calls : 0)
GETTER(shortest, spread->min)
GETTER(longest, spread->max)
GETTER(deviation, spread_relative_error(spread, all->calls))
GETTER(shortest_start, spread->min_start)
GETTER(longest_start, spread->max_start)
GETTER(calls, all->calls)
GETTER(size, trace->functions.items[row->function].size)
GETTER(thread_id, row->task ? (uint32_t)row->task->record.tid : 0)

static const struct report_column by_function[] = {
	{ { "total", NULL, "Total time", 10 }, UNIT_TIME, OF_TOTAL, sum },
	{ { "total-avg", NULL, "Total avg", 10 }, UNIT_TIME, OF_TOTAL, average },
	{ { "total-min", NULL, "Total min", 10 }, UNIT_TIME, OF_TOTAL, shortest },
	{ { "total-max", NULL, "Total max", 10 }, UNIT_TIME, OF_TOTAL, longest },
	{ { "self", NULL, "Self time", 10 }, UNIT_TIME, OF_SELF, sum },
	{ { "self-avg", NULL, "Self avg", 10 }, UNIT_TIME, OF_SELF, average },
	{ { "self-min", NULL, "Self min", 10 }, UNIT_TIME, OF_SELF, shortest },
	{ { "self-max", NULL, "Self max", 10 }, UNIT_TIME, OF_SELF, longest },
	{ { "call", "calls", "Calls", 10 }, UNIT_COUNT, OF_TOTAL, calls },
	{ { "size", NULL, "Size", 10 }, UNIT_COUNT, OF_TOTAL, size },
	{ { "total-stdv", NULL, "Total stdv", 10 }, UNIT_HUNDREDTHS, OF_TOTAL, deviation },
	{ { "self-stdv", NULL, "Self stdv", 10 }, UNIT_HUNDREDTHS, OF_SELF, deviation },
	{ { "total-min-ts", NULL, "Total min ts", TIMESTAMP_WIDTH },
	  UNIT_TIMESTAMP,
	  OF_TOTAL,
	  shortest_start },
	{ { "total-max-ts", NULL, "Total max ts", TIMESTAMP_WIDTH },
	  UNIT_TIMESTAMP,
	  OF_TOTAL,
	  longest_start },
	{ { "self-min-ts", NULL, "Self min ts", TIMESTAMP_WIDTH },
	  UNIT_TIMESTAMP,
	  OF_SELF,
	  shortest_start },
	{ { "self-max-ts", NULL, "Self max ts", TIMESTAMP_WIDTH },
	  UNIT_TIMESTAMP,
	  OF_SELF,
	  longest_start },
};

/* A thread's self time would be less its time asleep, which the trace does not have. */
static const struct report_column by_thread[] = {
	{ { "total", NULL, "Total time", 10 }, UNIT_TIME, OF_TOTAL, sum },
	{ { "self", NULL, "Self time", 10 }, UNIT_TIME, OF_TOTAL, sum },
	{ { "tid", NULL, "TID", 7 }, UNIT_COUNT, OF_TOTAL, thread_id },
	{ { "func", "call", "Num funcs", 10 }, UNIT_COUNT, OF_TOTAL, calls },
};

struct field_table report_columns(bool is_by_thread)
{
	return is_by_thread ? FIELD_TABLE(by_thread) : FIELD_TABLE(by_function);
}

bool report_column_needs_spreads(const struct report_column *column)
{
	return column->value != sum && column->value != calls && column->value != size;
}
