/* Totals by function, module, file or thread, alone or beside another trace's. */
#pragma once

#include "analysis/comparison.h"
#include "text/listing.h"
#include "text/report_columns.h"

struct report_settings {
	const char *fields; /* as -f and -s give them, or NULL */
	const char *sort_keys;
	enum per_call per_call;
	enum grouping_kind by;
	bool compensates;
	enum listing_format format;

	enum diff_side sort_side;
	struct diff_policy policy;
	bool has_growth_limit;
	double growth_limit; /* in percent */
};

struct report {
	const struct report_settings *settings;
	struct column_choice columns;
	struct paired_totals totals; /* in the order to show them */
	bool shows_times, marks_noise, has_partial_rows, has_counted_rows, has_timing_marks;
	int label_width;       /* of the members of a merged trace */
	uint64_t sample_count; /* by module: see module_samples.h */
};

/* `other` is NULL, or the view to compare with. Free the report even after a failure. */
int report_make(struct report *report, struct view *view, struct view *other,
                const struct report_settings *settings, struct error *error);
void report_free(struct report *report);

void print_report(struct printer *printer, const struct report *report);

/* The printers of the formats, which print_report() calls. */

void print_report_text(struct printer *printer, const struct report *report);
void print_report_csv(struct printer *printer, const struct report *report);
void print_report_json(struct printer *printer, const struct report *report);

static inline bool report_is_diff(const struct report *report)
{
	return report->totals.views[SIDE_OTHER] != NULL;
}

uint64_t report_value(const struct row_pair *pair, enum diff_side side,
                      const struct report_column *column);

/* Whether the difference may be noise, in the time that the rows are sorted by: self or total. */
bool report_is_noise(const struct report *report, const struct row_pair *pair);

/* As timing_of_shown(), over both sides. */
enum timing report_timing(const struct report *report, const struct row_pair *pair);

/* "Function", "Module" and so on. */
const char *report_subject(const struct report *report);

/* "shop.c:10", with --srcline and if the trace has it. */
bool put_row_source(struct buffer *out, const struct report *report, const struct row_pair *pair);

/* The printable name, with its source in brackets. */
void put_row_name(struct buffer *out, const struct report *report, const struct row_pair *pair);

/* How long after the start of its trace the row's function was unhooked, or 0. */
uint64_t row_unhooked_after(const struct report *report, const struct row_pair *pair);

/* The same for the time from which its calls were only counted, if its count is exact. */
uint64_t row_counted_after(const struct report *report, const struct row_pair *pair);
