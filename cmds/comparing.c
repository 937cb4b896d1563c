#include "comparing.h"

#include "heap.h"
#include "progress_line.h"
#include "reading.h"

static int check_options(const struct options *options, struct error *error)
{
	if (options->other_directory && options->by_task)
		return fail(error, "--diff compares functions, and cannot be combined with --task");
	if (options->report.has_growth_limit && !options->other_directory)
		return fail(error, "--fail-over compares two traces; give -d BEFORE --diff AFTER");
	return 0;
}

/*
 * Warns if the two traces seem to be swapped. That is the likeliest mistake, and would let every
 * regression pass.
 */
static void check_order(const struct trace *base, const struct trace *other)
{
	bool is_predecessor = starts_with(trace_path(other), trace_path(base)) &&
	                      starts_with(trace_path(other) + strlen(trace_path(base)), ".old");

	if (is_predecessor ||
	    (trace_run(other)->date && trace_run(other)->date < trace_run(base)->date))
		tell("--fail-over looks for growth from the trace of -d to that of --diff, "
		     "which here is the older; you may want to swap them");
}

static void check_likeness(struct view *const views[2])
{
	AUTO_BUFFER struct buffer remarks = { 0 };

	remark_on_unlike_switches(&remarks, views);
	remark_on_unlike_timing(&remarks, views);
	tell_each_line(&remarks);
}

int read_and_compare(const struct options *options, pair_printer show, struct error *error)
{
	struct reading sides[2] = { 0 };
	struct screen screen;
	AUTO_BUFFER struct buffer remarks = { 0 };
	int status = check_options(options, error);

	if (status == 0)
		status = reading_open(&sides[SIDE_BASE], trace_directory(options), options,
		                      FOR_READING, error);
	if (status == 0)
		status = reading_open_other(&sides[SIDE_OTHER], options, error);

	struct view *views[2] = { sides[SIDE_BASE].view, sides[SIDE_OTHER].view };
	const bool is_of_heap = status == 0 && shows_heap(options, views[SIDE_BASE]);
	for (size_t i = 0; is_of_heap && options->command == COMMAND_GRAPH && i < 2; i++)
		if (status == 0 && views[i] &&
		    !(views[i] = weigh_by_heap(&sides[i], options, &remarks, error)))
			status = -1;
	if (status == 0) {
		screen_open(&screen, options);
		status = screen_close(
			&screen, show(&screen.printer, views, options, &remarks, error), error);
		progress_erase();
	}
	if (status >= 0 && options->report.has_growth_limit)
		check_order(sides[SIDE_BASE].trace, sides[SIDE_OTHER].trace);
	if (status >= 0 && options->other_directory && !is_of_heap)
		check_likeness((struct view *[]){ sides[SIDE_BASE].view, sides[SIDE_OTHER].view });
	if (status >= 0)
		tell_each_line(&remarks);
	reading_close(&sides[SIDE_OTHER]);
	reading_close(&sides[SIDE_BASE]);
	return status;
}
