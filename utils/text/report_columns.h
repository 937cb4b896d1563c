/* The columns of a report. Each can be shown and sorted by. */
#pragma once

#include "analysis/totals.h"
#include "text/difference.h"
#include "text/fields.h"

enum per_call {
	PER_CALL_NONE,
	PER_CALL_TOTAL,
	PER_CALL_SELF,
};

enum column_subject {
	OF_TOTAL,
	OF_SELF,
};

enum column_need {
	NEEDS_NOTHING,
	NEEDS_SPREADS,
	NEEDS_PERCENTILES,
	NEEDS_WAITS,
	NEEDS_CPUS,
};

struct report_column {
	struct field field;
	enum column_unit unit;
	enum column_subject subject;
	enum column_need need;
	uint64_t (*value)(const struct report_column *column, const struct total_row *row);
};

enum {
	BY_NAME = -1,
	MAX_SORT_KEYS = 32,
};

struct column_choice {
	struct field_table table;
	field_set shown;
	int keys[MAX_SORT_KEYS]; /* positions, or BY_NAME */
	size_t key_count;
};

struct field_table report_columns(bool is_by_thread);

/* `fields` and `sort_keys` are as -f and -s give them, or NULL. */
int choose_report_columns(struct column_choice *choice, bool is_by_thread, enum per_call per_call,
                          const char *fields, const char *sort_keys, struct error *error);

/* Adds the columns of the spread between traces, for the time that the rows are sorted by. */
void show_spread(struct column_choice *choice);

/* Adds what total_by() must gather for the columns that are shown or sorted by. */
void request_columns(struct analysis_request *request, const struct column_choice *choice);

/* The least exact of the row's figures of single calls that are shown, such as a percentile. */
enum timing timing_of_shown(const struct column_choice *choice, const struct total_row *row);

/* Without padding, and with times in nanoseconds. */
void put_report_value(struct buffer *out, const struct report_column *column,
                      const struct total_row *row);

static inline bool is_text_column(const struct report_column *column)
{
	return column->unit >= UNIT_CPU_MASK;
}

static inline const struct report_column *report_column_at(struct field_table table,
                                                           size_t position)
{
	return (const struct report_column *)table.rows + position;
}

#define FOR_EACH_SHOWN(column, choice)                                                             \
	for (const struct report_column *column = (choice)->table.rows;                            \
	     column < report_column_at((choice)->table, (choice)->table.count); column++)          \
		if ((choice)->shown >> (column - report_column_at((choice)->table, 0)) & 1)

/* Whether the column is about calls, of which the row has none to go by. */
bool lacks_value(const struct report_column *column, const struct total_row *row);
