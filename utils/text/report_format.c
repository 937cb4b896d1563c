/*
 * Calls the printer of the report's format. This is not in report.c, because the printers use that
 * file.
 */
#include "text/report.h"

void print_report(struct printer *printer, const struct report *report)
{
	static void (*const formats[])(struct printer *, const struct report *) = {
		[LISTING_TEXT] = print_report_text,
		[LISTING_CSV] = print_report_csv,
		[LISTING_JSON] = print_report_json,
	};

	formats[report->settings->format](printer, report);
}
