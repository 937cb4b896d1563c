#include "questions.h"

#include <errno.h>

#include "base/units.h"
#include "read/off_cpu.h"
#include "terminal.h"
#include "text/coverage_remark.h"
#include "text/histogram.h"
#include "text/locks.h"
#include "text/named_function.h"
#include "text/slowest.h"

enum {
	MAX_OTHER_WORDS = 8 /* than those of -d, in a command that shows a slow call */
};

int ask_for(struct options *options, view_printer answer, struct error *error)
{
	if (options->answer && options->answer != answer)
		return fail(error,
		            "report answers one question at a time; run it again for this one");
	options->answer = answer;
	return 0;
}

enum listing_format listing_format_of(const struct options *options)
{
	return has_format(options, "csv")    ? LISTING_CSV
	       : has_format(options, "json") ? LISTING_JSON
	                                     : LISTING_TEXT;
}

int check_question_options(const struct options *options, const char *name, struct error *error)
{
	const struct report_settings *report = &options->report;
	const struct {
		bool is_given;
		const char *name;
	} rivals[] = {
		{ options->other_directory != NULL, "--diff" },
		{ options->by_task, "--task" },
		{ options->fields != NULL, "-f" },
		{ report->sort_keys != NULL, "-s" },
		{ report->per_call != PER_CALL_NONE, "--avg-total or --avg-self" },
		{ report->by != BY_FUNCTION, "--by" },
		{ report->compensates, "--compensate" },
		{ report->has_growth_limit, "--fail-over" },
	};

	for (size_t i = 0; i < COUNT_OF(rivals); i++)
		if (rivals[i].is_given)
			return fail(error, "%s cannot be combined with %s; leave one out", name,
			            rivals[i].name);
	return 0;
}

static void tell_of_untraced_callers(struct view *view, const char *name)
{
	AUTO_BUFFER struct buffer remark = { 0 };

	remark_on_untraced_callers(&remark, view, name);
	tell_each_line(&remark);
}

int show_slowest(struct printer *printer, struct view *view, const struct options *options,
                 struct error *error)
{
	const char *name = options->words.items[0];
	AUTO_FREE const char **words =
		calloc(2 * options->directories.count + MAX_OTHER_WORDS, sizeof(*words));
	size_t word_count = 0;
	uint32_t function = 0;
	struct slow_calls calls;
	struct error unknown_cpu_time;

	if (check_question_options(options, "--slowest", error) < 0 ||
	    (name && !(function = counted_function_named(view, name, error))))
		return -1;
	if (!words)
		return fail_memory(error);
	words[word_count++] = program_invocation_name;
	words[word_count++] = "replay";
	FOR_EACH(directory, &options->directories) {
		words[word_count++] = "-d";
		words[word_count++] = *directory;
	}
	if (trace_storage(view_trace(view)).symbol_directory) {
		words[word_count++] = "--with-syms";
		words[word_count++] = trace_storage(view_trace(view)).symbol_directory;
	}
	if (options->shows_outer_events)
		words[word_count++] = "--event-full";
	if (options->shows_outer_system_calls)
		words[word_count++] = "--kernel-full";
	if (options->demangling != DEMANGLE_SIMPLE)
		words[word_count] =
			options->demangling == DEMANGLE_FULL ? "--demangle=full" : "--demangle=no";

	bool knows_cpu_time = off_cpu_load(view_trace(view), &unknown_cpu_time) == 0;
	int status =
		find_slowest(view, function, options->slowest_count, knows_cpu_time, &calls, error);
	if (status == 0) {
		if (!calls.count)
			tell_formatted("the trace shows no call%s%s", name ? " of " : "",
			               name ? name : "");
		else if (!knows_cpu_time)
			tell(unknown_cpu_time.text);
		tell_of_untraced_callers(view, name);
		print_slowest(printer, view, &calls,
		              &(struct slowest_settings){ listing_format_of(options),
		                                          options->shows_sources, words });
	}
	slow_calls_free(&calls);
	return status;
}

int show_histogram(struct printer *printer, struct view *view, const struct options *options,
                   struct error *error)
{
	struct distribution distribution;
	uint32_t function;

	if (options->words.count)
		return fail(error, "--histogram takes one function, and does not expect '%s'",
		            options->words.items[0]);
	if (check_question_options(options, "--histogram", error) < 0 ||
	    !(function = counted_function_named(view, options->histogram_function, error)) ||
	    measure_distribution(view, function, &distribution, error) < 0)
		return -1;
	tell_of_untraced_callers(view, options->histogram_function);
	print_histogram(printer, view_name(view, function), &distribution,
	                listing_format_of(options));
	return 0;
}

static void tell_what_is_missing(const struct view *view, const struct contention *contention)
{
	AUTO_BUFFER struct buffer note = { 0 };
	bool has_callers = false;

	FOR_EACH(step, &contention->paths.steps)
		has_callers |= step->function && !step->site &&
		               view_function(view, step->function)->kind != KIND_LIBRARY_CALL;
	buffer_printf(&note, "no thread waited for a mutex%s",
	              view_traits(view).is_filtered ? " in the calls that the filters leave" : "");
	if (*trace_info(view_trace(view), LOCKS_FACT)) {
		buffer_put_text(&note, "; locks taken: ");
		put_grouped(&note, contention->lock_count);
	}
	if (!contention->mutexes.count)
		tell(buffer_text(&note));
	else if (!has_callers)
		tell("no caller was recorded; for call paths, record with -P . or without -U");
}

int show_locks(struct printer *printer, struct view *view, const struct options *options,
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
