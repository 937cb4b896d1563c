#include "comparing.h"

static int check_options(const struct options *options, struct error *error)
{
	if (options->other_directory && options->by_task)
		return fail(error, "--diff compares functions, and cannot be combined with --task");
	if (options->report.has_growth_limit && !options->other_directory)
		return fail(error, "--fail-over compares two traces; give -d BEFORE --diff AFTER");
	return 0;
}

/* The likeliest mistake would let every regression pass. */
static void check_order(const struct reading sides[2])
{
	const char *base = sides[SIDE_BASE].trace->path, *other = sides[SIDE_OTHER].trace->path;

	if (starts_with(other, base) && starts_with(other + strlen(base), ".old"))
		tell("--fail-over looks for growth from the trace of -d to that of --diff, which "
		     "here "
		     "is the older; you may want to swap them");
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
	if (status == 0 && options->other_directory)
		status = reading_open(&sides[SIDE_OTHER], options->other_directory, options,
		                      FOR_READING, error);
	if (status == 0) {
		struct view *views[2] = { sides[SIDE_BASE].view, sides[SIDE_OTHER].view };

		screen_open(&screen, options);
		status = screen_close(
			&screen, show(&screen.printer, views, options, &remarks, error), error);
		progress_erase();
	}
	if (status >= 0 && options->report.has_growth_limit)
		check_order(sides);
	if (status >= 0)
		tell_each_line(&remarks);
	reading_close(&sides[SIDE_OTHER]);
	reading_close(&sides[SIDE_BASE]);
	return status;
}
