/* The columns of a report. Each can be shown and sorted by. */
#pragma once

#include "analysis/totals.h"
#include "export/fields.h"

enum column_unit {
	UNIT_TIME,
	UNIT_COUNT,
	UNIT_HUNDREDTHS, /* of a percent */
	UNIT_TIMESTAMP,
};

struct report_column {
	struct field field;
	enum column_unit unit;
	enum {
		OF_TOTAL,
		OF_SELF,
	} subject;
	uint64_t (*value)(const struct report_column *column, const struct trace *trace,
	                  const struct total_row *row);
};

struct field_table report_columns(bool is_by_thread);

bool report_column_needs_spreads(const struct report_column *column);

static inline const struct report_column *report_column_at(struct field_table table,
                                                           size_t position)
{
	return (const struct report_column *)table.rows + position;
}
