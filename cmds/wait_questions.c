#include "wait_questions.h"

#include "analysis/slowest.h"
#include "questions.h"
#include "terminal.h"
#include "text/named_function.h"
#include "text/story.h"
#include "text/wait_text.h"
#include "text/wait_totals.h"

#define TURNS_OF_EACH_LOOP 3

static int check_wait_options(const struct options *options, const char *name, bool takes_function,
                              struct error *error)
{
	if (options->words.count && !takes_function)
		return fail(
			error,
			"%s does not expect '%s'; --why FUNC explains a function's slowest call",
			name, options->words.items[0]);
	return check_question_options(options, name, error);
}

static int check_story_options(const struct options *options, const char *name, bool takes_function,
                               struct error *error)
{
	if (listing_format_of(options) == LISTING_CSV)
		return fail(error, "%s tells a story, which is no table; use --format=json", name);
	return check_wait_options(options, name, takes_function, error);
}

/* Frees the explanation. */
static int tell_stories(struct printer *printer, struct view *view, const struct options *options,
                        struct explanation *explanation, int status)
{
	if (status == 0) {
		if (!explanation->causes.index.knows_switches && explanation->requests.count)
			tell("the trace has no context switches, so time in which a thread was "
			     "pre-empted counts as running");
		if (listing_format_of(options) == LISTING_JSON)
			put_stories_json(&printer->output.text, view, explanation);
		else
			print_stories(printer, view, explanation);
	}
	explanation_free(explanation);
	return status;
}

static int explain_slowest(struct view *view, const char *name, struct explanation *explanation,
                           struct error *error)
{
	const uint32_t function = counted_function_named(view, name, error);
	struct slow_calls calls = { 0 };
	int status = function ? find_slowest(view, function, 1, false, &calls, error) : -1;

	if (status == 0 && !calls.count)
		status = fail(
			error,
			"the trace shows no call of %s; leave out a filter, or record it with -P",
			name);
	if (status == 0 && calls.items->exit.stack)
		tell("the call ran on a fiber; its story is that of the thread on which it ended, "
		     "with any other fibers that ran there");
	if (status == 0)
		status = explain_call(view, &calls.items->exit, explanation, error);
	slow_calls_free(&calls);
	return status;
}

int show_why(struct printer *printer, struct view *view, const struct options *options,
             struct error *error)
{
	struct explanation explanation = { 0 };

	if (check_story_options(options, "--why", true, error) < 0)
		return -1;

	const int status = options->words.count ? explain_slowest(view, options->words.items[0],
	                                                          &explanation, error)
	                                        : explain_longest_stall(view, &explanation, error);
	if (status == 0 && !explanation.requests.count)
		tell("no thread ran in that part of the trace");
	return tell_stories(printer, view, options, &explanation, status);
}

int show_stalls(struct printer *printer, struct view *view, const struct options *options,
                struct error *error)
{
	struct explanation explanation;

	if (check_story_options(options, "--stalls", false, error) < 0)
		return -1;

	const int status = explain_turns(view, TURNS_OF_EACH_LOOP, &explanation, error);
	if (status == 0 && !explanation.loops.count)
		tell("no thread has an event loop that polls; --why finds the longest stall of any "
		     "kind");
	return tell_stories(printer, view, options, &explanation, status);
}

int show_waits(struct printer *printer, struct view *view, const struct options *options,
               struct error *error)
{
	struct wait_totals totals;

	if (check_wait_options(options, "--waits", false, error) < 0)
		return -1;

	const int status = add_up_waits(view, &totals, error);
	if (status == 0) {
		if (!totals.by_cause[0].sum.count && !totals.by_cause[CAUSE_COUNT].sum.count)
			tell("no thread waited in a system call");
		print_wait_totals(printer, view, &totals, listing_format_of(options));
	}
	wait_totals_free(&totals);
	return status;
}
