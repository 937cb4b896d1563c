#include "text/report_columns.h"

#include <stdio.h>

#include "base/units.h"

static uint64_t share_of(uint64_t time, const struct total_row *row, bool is_self)
{
	uint64_t whole = is_self && row->working_time ? row->working_time : row->run_time;

	return whole ? (uint64_t)MIN((double)time * 10000 / (double)whole + 0.5, 1e15) : 0;
}

#define GETTER(name, expression)                                                                   \
	static uint64_t name(const struct report_column *column, const struct total_row *row)      \
	{                                                                                          \
		const struct statistics *all = &row->statistics;                                   \
		const struct time_stats *spread =                                                  \
			column->subject == OF_TOTAL ? &all->totals : &all->selves;                 \
                                                                                                   \
		(void)spread;                                                                      \
		return expression;                                                                 \
	}

GETTER(sum, column->subject == OF_TOTAL ? all->total : all->self)
GETTER(average, all->calls ? spread->sum / all->calls : 0)
GETTER(shortest, spread->min)
GETTER(longest, spread->max)
GETTER(deviation, time_stats_relative_error(spread, all->calls))
GETTER(shortest_start, spread->min_start)
GETTER(longest_start, spread->max_start)
GETTER(estimates, spread->estimates)
GETTER(calls, all->calls)
GETTER(size, row->size)
GETTER(thread_id, row->task ? (uint32_t)row->task->record.tid : 0)
GETTER(share, share_of(sum(column, row), row, column->subject == OF_SELF))
GETTER(p50, row->details.percentiles[P50])
GETTER(p90, row->details.percentiles[P90])
GETTER(p99, row->details.percentiles[P99])
GETTER(blocked, row->details.waits.blocked)
GETTER(preempted, row->details.waits.preempted)
GETTER(on_cpu, all->total - row->details.waits.blocked - row->details.waits.preempted)
GETTER(cpu_count, (uint64_t)CPU_COUNT(&row->details.cpus))

#define SPREAD_GETTER(name, expression)                                                            \
	static uint64_t name(const struct report_column *column, const struct total_row *row)      \
	{                                                                                          \
		const uint64_t time = sum(column, row);                                            \
		const struct spread *own = &row->spreads[column->subject == OF_SELF];              \
		const struct spread spread =                                                       \
			own->slowest ? *own : (struct spread){ time, time, .mean = time };         \
                                                                                                   \
		return expression;                                                                 \
	}

SPREAD_GETTER(least, spread.min)
SPREAD_GETTER(most, spread.max)
SPREAD_GETTER(excess, spread.max - spread.mean)

/* clang-format off */
static const struct report_column by_function[] = {
	{ { "total", NULL, "Total time", 10 }, UNIT_TIME, OF_TOTAL, NEEDS_NOTHING, sum },
	{ { "total-avg", NULL, "Total avg", 10 }, UNIT_TIME, OF_TOTAL, NEEDS_SPREADS, average },
	{ { "total-min", NULL, "Total min", 10 }, UNIT_TIME, OF_TOTAL, NEEDS_SPREADS, shortest },
	{ { "total-max", NULL, "Total max", 10 }, UNIT_TIME, OF_TOTAL, NEEDS_SPREADS, longest },
	{ { "self", NULL, "Self time", 10 }, UNIT_TIME, OF_SELF, NEEDS_NOTHING, sum },
	{ { "self-avg", NULL, "Self avg", 10 }, UNIT_TIME, OF_SELF, NEEDS_SPREADS, average },
	{ { "self-min", NULL, "Self min", 10 }, UNIT_TIME, OF_SELF, NEEDS_SPREADS, shortest },
	{ { "self-max", NULL, "Self max", 10 }, UNIT_TIME, OF_SELF, NEEDS_SPREADS, longest },
	{ { "call", "calls", "Calls", 10 }, UNIT_COUNT, OF_TOTAL, NEEDS_NOTHING, calls },
	{ { "size", NULL, "Size", 10 }, UNIT_COUNT, OF_TOTAL, NEEDS_NOTHING, size },
	{ { "total-stdv", NULL, "Total stdv", 10 }, UNIT_HUNDREDTHS, OF_TOTAL, NEEDS_SPREADS, deviation },
	{ { "self-stdv", NULL, "Self stdv", 10 }, UNIT_HUNDREDTHS, OF_SELF, NEEDS_SPREADS, deviation },
	{ { "total-min-ts", NULL, "Total min ts", TIMESTAMP_WIDTH }, UNIT_TIMESTAMP, OF_TOTAL, NEEDS_SPREADS, shortest_start },
	{ { "total-max-ts", NULL, "Total max ts", TIMESTAMP_WIDTH }, UNIT_TIMESTAMP, OF_TOTAL, NEEDS_SPREADS, longest_start },
	{ { "self-min-ts", NULL, "Self min ts", TIMESTAMP_WIDTH }, UNIT_TIMESTAMP, OF_SELF, NEEDS_SPREADS, shortest_start },
	{ { "self-max-ts", NULL, "Self max ts", TIMESTAMP_WIDTH }, UNIT_TIMESTAMP, OF_SELF, NEEDS_SPREADS, longest_start },
	{ { "total-pct", NULL, "Total %", 8 }, UNIT_HUNDREDTHS, OF_TOTAL, NEEDS_NOTHING, share },
	{ { "self-pct", NULL, "Self %", 8 }, UNIT_HUNDREDTHS, OF_SELF, NEEDS_NOTHING, share },
	{ { "p50", NULL, "p50", 10 }, UNIT_TIME, OF_TOTAL, NEEDS_PERCENTILES, p50 },
	{ { "p90", NULL, "p90", 10 }, UNIT_TIME, OF_TOTAL, NEEDS_PERCENTILES, p90 },
	{ { "p99", NULL, "p99", 10 }, UNIT_TIME, OF_TOTAL, NEEDS_PERCENTILES, p99 },
	{ { "cpu", NULL, "On CPU", 10 }, UNIT_TIME, OF_TOTAL, NEEDS_WAITS, on_cpu },
	{ { "blocked", NULL, "Blocked", 10 }, UNIT_TIME, OF_TOTAL, NEEDS_WAITS, blocked },
	{ { "preempted", NULL, "Preempted", 10 }, UNIT_TIME, OF_TOTAL, NEEDS_WAITS, preempted },
	{ { "cpu-count", NULL, "CPU Count", 10 }, UNIT_COUNT, OF_TOTAL, NEEDS_CPUS, cpu_count },
	{ { "cpu-mask", NULL, "CPU MASK", 10 }, UNIT_CPU_MASK, OF_TOTAL, NEEDS_CPUS, cpu_count },
	{ { "cpu-list", NULL, "CPU LIST", 10 }, UNIT_CPU_LIST, OF_TOTAL, NEEDS_CPUS, cpu_count },
	{ { "total-est", NULL, "Total est.", 10 }, UNIT_COUNT, OF_TOTAL, NEEDS_SPREADS, estimates },
	{ { "self-est", NULL, "Self est.", 10 }, UNIT_COUNT, OF_SELF, NEEDS_SPREADS, estimates },
	{ { "total-least", "least", "Least", 10 }, UNIT_TIME, OF_TOTAL, NEEDS_NOTHING, least },
	{ { "total-most", "most", "Most", 10 }, UNIT_TIME, OF_TOTAL, NEEDS_NOTHING, most },
	{ { "total-excess", "excess", "Excess", 10 }, UNIT_TIME, OF_TOTAL, NEEDS_NOTHING, excess },
	{ { "total-slowest", "slowest", "Slowest", 10 }, UNIT_TRACE, OF_TOTAL, NEEDS_NOTHING, most },
	{ { "self-least", NULL, "Self least", 10 }, UNIT_TIME, OF_SELF, NEEDS_NOTHING, least },
	{ { "self-most", NULL, "Self most", 10 }, UNIT_TIME, OF_SELF, NEEDS_NOTHING, most },
	{ { "self-excess", NULL, "Self exc.", 10 }, UNIT_TIME, OF_SELF, NEEDS_NOTHING, excess },
	{ { "self-slowest", NULL, "Self slowest", 12 }, UNIT_TRACE, OF_SELF, NEEDS_NOTHING, most },
};

static const struct report_column by_thread[] = {
	{ { "total", NULL, "Total time", 10 }, UNIT_TIME, OF_TOTAL, NEEDS_NOTHING, sum },
	{ { "self", NULL, "Self time", 10 }, UNIT_TIME, OF_SELF, NEEDS_NOTHING, sum },
	{ { "tid", NULL, "TID", 7 }, UNIT_COUNT, OF_TOTAL, NEEDS_NOTHING, thread_id },
	{ { "func", "call", "Num funcs", 10 }, UNIT_COUNT, OF_TOTAL, NEEDS_NOTHING, calls },
	{ { "total-pct", NULL, "Total %", 8 }, UNIT_HUNDREDTHS, OF_TOTAL, NEEDS_NOTHING, share },
	{ { "self-pct", NULL, "Self %", 8 }, UNIT_HUNDREDTHS, OF_SELF, NEEDS_NOTHING, share },
	{ { "cpu", NULL, "On CPU", 10 }, UNIT_TIME, OF_TOTAL, NEEDS_WAITS, on_cpu },
	{ { "blocked", NULL, "Blocked", 10 }, UNIT_TIME, OF_TOTAL, NEEDS_WAITS, blocked },
	{ { "preempted", NULL, "Preempted", 10 }, UNIT_TIME, OF_TOTAL, NEEDS_WAITS, preempted },
	{ { "cpu-count", NULL, "CPU Count", 10 }, UNIT_COUNT, OF_TOTAL, NEEDS_CPUS, cpu_count },
	{ { "cpu-mask", NULL, "CPU MASK", 10 }, UNIT_CPU_MASK, OF_TOTAL, NEEDS_CPUS, cpu_count },
	{ { "cpu-list", NULL, "CPU LIST", 10 }, UNIT_CPU_LIST, OF_TOTAL, NEEDS_CPUS, cpu_count },
};
/* clang-format on */

/*
 * "-f all" ends before total-pct, because scripts depend on its layout, and not every trace has the
 * later fields.
 */
struct field_table report_columns(bool is_by_thread)
{
	struct field_table table = is_by_thread ? FIELD_TABLE(by_thread) : FIELD_TABLE(by_function);

	table.extra_count =
		table.count - (size_t)find_field(table, "total-pct", strlen("total-pct"));
	return table;
}

static int choose_sort_keys(struct column_choice *choice, bool is_by_thread, enum per_call per_call,
                            const char *name, struct error *error)
{
	const char *by_name = is_by_thread ? "name" : "func";

	for (size_t length; *(name += strspn(name, ", ")) && choice->key_count < MAX_SORT_KEYS;
	     name += length) {
		char qualified[32];

		length = strcspn(name, ", ");
		snprintf(qualified, sizeof(qualified), "%s-%.*s",
		         per_call == PER_CALL_SELF ? "self" : "total", (int)length, name);

		int key = find_field(choice->table, name, length);
		if (key < 0)
			key = find_field(choice->table, qualified, strlen(qualified));
		if (key < 0 && (length != strlen(by_name) || !starts_with(name, by_name)))
			return fail_field(choice->table, "-s", name, length, by_name, error);
		choice->keys[choice->key_count++] = key;
	}
	return 0;
}

int choose_report_columns(struct column_choice *choice, bool is_by_thread, enum per_call per_call,
                          const char *fields, const char *sort_keys, struct error *error)
{
	static const char *const defaults[] = {
		[PER_CALL_NONE] = "total,self,call",
		[PER_CALL_TOTAL] = "total-avg,total-min,total-max,total-stdv",
		[PER_CALL_SELF] = "self-avg,self-min,self-max,self-stdv",
	};

	*choice = (struct column_choice){ .table = report_columns(is_by_thread) };
	parse_fields(choice->table, is_by_thread ? "all" : defaults[per_call], &choice->shown,
	             error);
	if (!sort_keys)
		sort_keys = per_call != PER_CALL_NONE && !is_by_thread ? "avg" : "total";
	if (parse_fields(choice->table, fields, &choice->shown, error) < 0 ||
	    choose_sort_keys(choice, is_by_thread, per_call, sort_keys, error) < 0)
		return -1;
	/*
	 * "-s p99" also shows p99. As in uftrace, sorting by one of the fields of "all" does not
	 * show that field.
	 */
	for (size_t i = 0; !fields && i < choice->key_count; i++)
		if (choice->keys[i] >= (int)(choice->table.count - choice->table.extra_count))
			choice->shown |= 1ULL << choice->keys[i];
	return 0;
}

void show_spread(struct column_choice *choice)
{
	const bool is_of_self = choice->key_count && choice->keys[0] != BY_NAME &&
	                        by_function[choice->keys[0]].subject == OF_SELF;

	parse_fields(choice->table,
	             is_of_self ? "+self-least,self-most,self-slowest" : "+least,most,slowest",
	             &choice->shown, &(struct error){ "" });
}

static void request_column(struct analysis_request *request, const struct report_column *column)
{
	request->with_spreads |= column->need == NEEDS_SPREADS || column->need == NEEDS_PERCENTILES;
	request->with_percentiles |= column->need == NEEDS_PERCENTILES;
	request->with_waits |= column->need == NEEDS_WAITS || column->need == NEEDS_CPUS;
	request->with_cpus |= column->need == NEEDS_CPUS;
}

void request_columns(struct analysis_request *request, const struct column_choice *choice)
{
	FOR_EACH_SHOWN(column, choice)
		request_column(request, column);
	for (size_t i = 0; i < choice->key_count; i++)
		if (choice->keys[i] != BY_NAME)
			request_column(request,
			               report_column_at(choice->table, (size_t)choice->keys[i]));
}

static bool is_of_single_calls(const struct report_column *column)
{
	return (column->need == NEEDS_SPREADS || column->need == NEEDS_PERCENTILES) &&
	       column->value != average && column->value != estimates;
}

bool lacks_value(const struct report_column *column, const struct total_row *row)
{
	return row->is_uncounted && (column->value == calls || column->need == NEEDS_SPREADS ||
	                             column->need == NEEDS_PERCENTILES);
}

enum timing timing_of_shown(const struct column_choice *choice, const struct total_row *row)
{
	enum timing timing = TIMING_MEASURED;

	if (row->is_uncounted)
		return TIMING_ESTIMATED;
	FOR_EACH_SHOWN(column, choice)
		if (row->is_sampled && column->unit == UNIT_TIME &&
		    (column->subject == OF_SELF || row->counted_at || row->unhooked_at ||
		     row->is_library))
			return TIMING_ESTIMATED;
	FOR_EACH_SHOWN(column, choice)
		if (is_of_single_calls(column))
			timing = MAX(timing, statistics_timing(&row->statistics,
			                                       column->subject == OF_SELF));
	return timing;
}

static void put_cpu_mask(struct buffer *out, const cpu_set_t *cpus)
{
	bool has_begun = false;

	buffer_put_text(out, "0x");
	for (size_t nibble = CPU_SETSIZE / 4; nibble-- > 0;) {
		unsigned digit = 0;

		for (unsigned bit = 0; bit < 4; bit++)
			digit |= (CPU_ISSET(4 * nibble + bit, cpus) ? 1U : 0) << bit;
		has_begun |= digit || !nibble;
		if (has_begun)
			put_hex(out, digit);
	}
}

/* "0-3,8". */
static void put_cpu_list(struct buffer *out, const cpu_set_t *cpus)
{
	const char *separator = "";

	for (size_t first = 0, last; first < CPU_SETSIZE; first = last + 1) {
		last = first;
		if (!CPU_ISSET(first, cpus))
			continue;
		while (last + 1 < CPU_SETSIZE && CPU_ISSET(last + 1, cpus))
			last++;
		buffer_printf(out, "%s%zu", separator, first);
		if (last > first)
			buffer_printf(out, "-%zu", last);
		separator = ",";
	}
	buffer_put_text(out, *separator ? "" : "none");
}

void put_report_value(struct buffer *out, const struct report_column *column,
                      const struct total_row *row)
{
	if (column->unit == UNIT_CPU_MASK)
		put_cpu_mask(out, &row->details.cpus);
	else if (column->unit == UNIT_CPU_LIST)
		put_cpu_list(out, &row->details.cpus);
	else if (column->unit == UNIT_TRACE)
		buffer_put_text(out, slowest_of(&row->spreads[column->subject == OF_SELF]));
	else
		put_number(out, column->unit, column->value(column, row));
}
