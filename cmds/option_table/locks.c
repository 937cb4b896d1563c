#include "export/locks.h"

#include "../slowest.h"
#include "../terminal.h"
#include "rows.h"

static void tell_what_is_missing(const struct view *view, const struct contention *contention)
{
	AUTO_BUFFER struct buffer note = { 0 };
	bool has_callers = false;

	FOR_EACH(step, &contention->paths.steps)
		has_callers |=
			step->function && !step->site &&
			!(view->trace->functions.items[step->function].flags & TRACE_LIBRARY_CALL);
	buffer_put_text(&note, "no thread waited for a mutex; locks taken: ");
	put_grouped(&note, contention->lock_count);
	if (!contention->mutexes.count)
		tell(buffer_text(&note));
	else if (!has_callers)
		tell("no caller was recorded; for call paths, record with -P . or build with -pg");
}

static int show_locks(struct printer *printer, struct view *view, const struct options *options,
                      struct error *error)
{
	struct contention contention;

	if (options->command == COMMAND_REPORT && options->words.count)
		return fail(error,
		            "--locks does not expect '%s'; -F picks the waits below a function",
		            options->words.items[0]);
	if (check_question_options(options, "--locks", error) < 0)
		return -1;

	int status = find_contention(view, &contention, error);
	if (status == 0) {
		tell_what_is_missing(view, &contention);
		print_contention(printer, view, &contention, listing_format_of(options));
	}
	contention_free(&contention);
	return status;
}

PARSER(locks)
{
	options->wants_locks = true;
	return ask_for(options, show_locks, error);
}

/* clang-format off */
static const struct option_row rows[] = {
	{ "locks", 0, NULL, RECORDERS | REPORT, locks, "Record the calls of pthread mutexes; list them by time waited", .offset = 0 },
};
/* clang-format on */

SECTION(locks, "Locks");
