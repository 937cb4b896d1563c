/* Totals by function or by thread, alone or beside another trace's. */
#pragma once

#include "export/printer.h"
#include "trace/view.h"

enum per_call {
	PER_CALL_NONE,
	PER_CALL_TOTAL,
	PER_CALL_SELF,
};

enum diff_side {
	SIDE_BASE,
	SIDE_OTHER,
	SIDE_DIFFERENCE,
};

struct report_settings {
	const char *fields; /* as -f and -s give them, or NULL */
	const char *sort_keys;
	enum per_call per_call;
	bool by_thread;
	bool shows_sources;
	bool is_csv;

	enum diff_side sort_side;
	bool sorts_by_signed_difference;
	bool shows_percentages;
	bool shows_both_sides;
};

/* `other` is NULL, or the view to compare with. */
int print_report(struct printer *printer, struct view *view, struct view *other,
                 const struct report_settings *settings, struct error *error);
