#include "commands.h"
#include "comparing.h"
#include "heap.h"
#include "line_questions.h"
#include "questions.h"
#include "reading.h"
#include "text/concurrency_remark.h"
#include "text/growth_remark.h"
#include "text/report_remarks.h"

static int choose_grouping(const struct options *options, struct report_settings *settings,
                           struct error *error)
{
	if (options->by_task && settings->by != BY_FUNCTION)
		return fail(error, "choose one of --task and --by");
	if (options->by_task)
		settings->by = BY_THREAD;
	else if (options->shows_sources && settings->by == BY_FUNCTION)
		settings->by = BY_DEFINITION;
	return 0;
}

static int report_on(struct printer *printer, struct view *const views[2],
                     const struct options *options, struct buffer *remarks, struct error *error)
{
	struct report_settings settings = options->report;
	struct report report = { 0 };

	if (shows_heap(options, views[SIDE_BASE]))
		return report_on_heap(printer, views, options, remarks, error);
	settings.fields = options->command == COMMAND_REPORT ? options->fields : NULL;
	settings.format = listing_format_of(options);

	int status = choose_grouping(options, &settings, error);
	if (status == 0)
		status =
			report_make(&report, views[SIDE_BASE], views[SIDE_OTHER], &settings, error);
	if (status == 0) {
		print_report(printer, &report);
		if (report.shows_times)
			remark_on_both_estimates(remarks, views,
			                         settings.by == BY_THREAD ? NULL : ESTIMATE_FIELDS);
		if (settings.by == BY_THREAD && !views[SIDE_OTHER])
			remark_on_concurrency(remarks, views[SIDE_BASE]);
		remark_on_report(remarks, &report);
		if (settings.has_growth_limit && views[SIDE_OTHER])
			status = remark_on_growth(remarks, &report.totals, settings.growth_limit,
			                          error);
	}
	report_free(&report);
	return status;
}

int show_report(struct printer *printer, struct view *view, const struct options *options,
                struct error *error)
{
	AUTO_BUFFER struct buffer ignored = { 0 };
	struct reading other;
	int status = reading_open_other(&other, options, error);

	if (status == 0)
		status = report_on(printer, (struct view *[]){ view, other.view }, options,
		                   &ignored, error);
	reading_close(&other);
	return status;
}

/* The other questions need blocks that stay with the members of a merged trace. */
static int show_answer(struct printer *printer, struct view *view, const struct options *options,
                       struct error *error)
{
	const view_printer answer = options->line_patterns.count ? show_lines : options->answer;

	if (answer != show_slowest && answer != show_histogram &&
	    check_one_trace(view_trace(view), "this question", error) < 0)
		return -1;
	return answer(printer, view, options, error);
}

int run_report(const struct options *options, struct error *error)
{
	if ((options->answer || options->line_patterns.count) && options->wants_heap)
		return fail(error,
		            "report answers one question at a time; run it again for --heap");
	if (options->line_patterns.count && options->answer)
		return fail(error,
		            "report answers one question at a time; run it again for --lines");
	if (options->line_patterns.count || options->answer)
		return read_and_show(options, show_answer, error);
	if (options->words.count)
		return fail(error,
		            "report does not expect '%s'; a trace is named with -d DIR, and -F "
		            "picks functions",
		            options->words.items[0]);
	return read_and_compare(options, report_on, error);
}
