#include "reading.h"

#include <sys/resource.h>

#include "filter/suggest.h"
#include "format/directory.h"
#include "line_questions.h"
#include "progress_line.h"
#include "read/merged/open.h"
#include "read/uftrace/uftrace.h"
#include "record/kept_pid.h"
#include "symbols/debuginfod.h"
#include "text/members.h"
#include "text/timing.h"
#include "trace_names.h"

#define DEFAULT_DIRECTORY "tr.data"

const char *trace_directory(const struct options *options)
{
	if (options->directory)
		return options->directory;
	if (wants_recording(options) || access(DEFAULT_DIRECTORY, F_OK) == 0)
		return DEFAULT_DIRECTORY;
	return is_uftrace_directory(UFTRACE_DIRECTORY)                ? UFTRACE_DIRECTORY
	       : is_trace_directory(".") || is_uftrace_directory(".") ? "."
	                                                              : DEFAULT_DIRECTORY;
}

static uint64_t time_of(const struct range_end *end, const struct trace *trace)
{
	return !end->is_given
	               ? 0
	               : MAX(end->time + (end->is_relative ? trace_times(trace).first : 0), 1);
}

static void tell_of_unmatched(const struct reading *reading, const struct trigger *trigger)
{
	struct suggestions suggestions = { .wanted = trigger->pattern.text };
	AUTO_BUFFER struct buffer text = { 0 };

	suggest_traced_functions(reading->trace, &suggestions);
	put_unmatched(&text, trigger, &suggestions);
	tell(buffer_text(&text));
}

static int check_threads(const struct trace *trace, const struct options *options,
                         struct error *error)
{
	FOR_EACH(tid, &options->tids) {
		bool is_known = false;

		FOR_EACH(task, trace_tasks(trace))
			is_known |= task->record.tid == *tid;
		if (!is_known)
			return fail(error,
			            "--tid: %s has no thread %d; 'tracery info --task' lists them",
			            trace_path(trace), *tid);
	}
	return 0;
}

static struct hidden_kinds hidden_kinds_of(const struct options *options, enum filter_use use)
{
	struct hidden_kinds hidden = hidden_by_default();

	if (options->has_no_events && use == FOR_READING)
		hidden.anywhere |= kinds_with(TRAIT_EVENT | TRAIT_OFF_CPU);
	if (options->has_no_switches)
		hidden.anywhere |= kinds_with(TRAIT_OFF_CPU);
	if (options->has_no_preemptions)
		hidden.anywhere |= kind_bit(KIND_PREEMPTED);
	if (options->shows_outer_events)
		hidden.outside &= ~kinds_with(TRAIT_EVENT | TRAIT_OFF_CPU);
	if (options->shows_outer_system_calls)
		hidden.outside &= ~kind_bit(KIND_SYSTEM_CALL);
	return hidden;
}

/* The TUI and a script write to the terminal by themselves. */
static bool may_show_progress(const struct options *options)
{
	return options->command != COMMAND_TUI &&
	       (options->command != COMMAND_SCRIPT || !isatty(STDOUT_FILENO));
}

/*
 * As in uftrace, any command accepts any option. Warn about those that have no effect but would
 * seem to have worked.
 */
static void tell_of_idle_options(const struct options *options, const struct trace *trace)
{
	enum command_id command = options->command;

	if (options->dump.path && command != COMMAND_DUMP)
		tell("-o is for dump alone; to save this output, redirect it with >");
	if (options->report.compensates && command != COMMAND_REPORT && command != COMMAND_GRAPH &&
	    !options->reports_too && !trace_counts(trace).untimed)
		tell("--compensate is for report and graph; these times include the hooks' cost");
	if (options->answer && command != COMMAND_REPORT &&
	    !(options->wants_locks && command == COMMAND_LIVE))
		tell("--slowest, --histogram, --why, --waits, --stalls and --locks are answered by "
		     "'tracery report', from a "
		     "recorded trace");
	if ((command == COMMAND_REPLAY || command == COMMAND_TUI || command == COMMAND_SCRIPT) &&
	    trace_has_heap(trace) && !trace_counts(trace).all)
		tell("the trace has only the heap, which report and graph show; 'record --heap -P "
		     ".' records the calls too");
	if (options->other_directory && options->tids.count)
		tell("--tid picks threads of the trace of -d; all those of --diff count");
}

/* Each trace holds its files open. */
static void allow_many_files(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

/* The last -d stands for them all. */
static struct trace *open_named(const char *directory, const struct options *options,
                                const char *symbols, struct error *error)
{
	const size_t count = directory == options->directory ? options->directories.count : 0;
	AUTO_BUFFER struct buffer name = { 0 };
	struct trace_paths paths = { 0 };
	int status = 0;

	for (size_t i = 0; status == 0 && i < MAX(count, 1); i++)
		status = find_traces(&paths, count ? options->directories.items[i] : directory,
		                     error);
	buffer_put_text(&name, count ? options->directories.items[0] : directory);
	if (count > 1)
		buffer_printf(&name, " and %zu more", count - 1);
	if (paths.list.count > 1)
		allow_many_files();
	FOR_EACH(path, &paths.list)
		await_pending_end(*path);

	struct trace *trace =
		status < 0 ? NULL
			   : traces_open(paths.list.items, paths.list.count, buffer_text(&name),
	                                 symbols, progress_on_terminal(), error);
	trace_paths_free(&paths);
	return trace;
}

static int open_trace(struct reading *reading, const char *directory, const struct options *options,
                      enum filter_use use, struct error *error)
{
	const char *symbols = use == AFTER_RECORDING ? NULL : options->record.plan.symbol_directory;

	*reading = (struct reading){ 0 };
	/* record and info show too few names to be worth waiting for the network. */
	if (options->command != COMMAND_RECORD && options->command != COMMAND_INFO)
		debuginfod_allow_network(tell, progress_on_terminal());
	if (options_make_filter(options, use, &reading->filter, error) < 0 ||
	    !(reading->trace = open_named(directory, options, symbols, error)))
		return -1;
	find_first_call(reading->trace);
	return 0;
}

/* The view shows the first `tid_count` threads of --tid, or all threads if that is 0. */
static int open_view(struct reading *reading, const struct options *options, enum filter_use use,
                     size_t tid_count, struct error *error)
{
	struct view_settings settings = {
		.filter = &reading->filter,
		.demangling = options->demangling,
		.has_range = options->from.is_given || options->to.is_given,
		.from = time_of(&options->from, reading->trace),
		.to = time_of(&options->to, reading->trace),
		.tids = options->tids.items,
		.tid_count = tid_count,
		.hidden = hidden_kinds_of(options, use),
		.shows_only_system_calls = options->shows_only_system_calls,
		.progress = may_show_progress(options) ? progress_on_terminal() : NULL,
	};

	reading->view = view_create(reading->trace, &settings, error);
	if ((options->shows_only_system_calls || options->shows_outer_system_calls) &&
	    !(trace_kinds(reading->trace) & kind_bit(KIND_SYSTEM_CALL)))
		tell("the trace has no system calls; 'tracery record -k' records them");
	return reading->view ? 0 : -1;
}

int reading_open(struct reading *reading, const char *directory, const struct options *options,
                 enum filter_use use, struct error *error)
{
	if (open_trace(reading, directory, options, use, error) < 0 ||
	    check_threads(reading->trace, options, error) < 0)
		return -1;
	tell_of_idle_options(options, reading->trace);
	if (open_view(reading, options, use, options->tids.count, error) < 0)
		return -1;
	if (use == AFTER_RECORDING) {
		trace_forget_warnings(reading->trace);
		return 0;
	}
	FOR_EACH(trigger, &reading->filter.triggers)
		if (!trigger->match_count)
			tell_of_unmatched(reading, trigger);
	tell_of_replaced_conditions(&reading->filter, tell);
	return 0;
}

int reading_open_other(struct reading *reading, const struct options *options, struct error *error)
{
	*reading = (struct reading){ 0 };
	if (!options->other_directory)
		return 0;
	if (open_trace(reading, options->other_directory, options, FOR_READING, error) < 0)
		return -1;
	return open_view(reading, options, FOR_READING, 0, error);
}

static void tell_of_loss(void *unused, const char *sentence)
{
	(void)unused;
	tell(sentence);
}

void reading_close(struct reading *reading)
{
	progress_erase();
	if (reading->view)
		trace_report_losses(reading->trace, tell_of_loss, NULL);
	weighed_view_close(&reading->weighed);
	heap_profile_free(&reading->heap);
	view_free(reading->view);
	trace_close(reading->trace);
	filter_free(&reading->filter);
}

int show_on_screen(struct view *view, const struct options *options, view_printer show,
                   struct error *error)
{
	AUTO_BUFFER struct buffer remark = { 0 };
	struct screen screen;

	screen_open(&screen, options);

	int status = screen_close(&screen, show(&screen.printer, view, options, error), error);
	if (status == 0 && options->command != COMMAND_INFO && !asks_for_lines(options))
		remark_on_estimates(&remark, view_trace(view),
		                    options->command == COMMAND_REPLAY ? "timing" : NULL);
	if (status == 0 && options->command == COMMAND_REPLAY)
		remark_on_alignment(&remark, view_trace(view));
	tell_each_line(&remark);
	return status;
}

int read_and_show(const struct options *options, view_printer show, struct error *error)
{
	struct reading reading;
	int status = reading_open(&reading, trace_directory(options), options, FOR_READING, error);

	if (status == 0)
		status = show_on_screen(reading.view, options, show, error);
	reading_close(&reading);
	return status;
}
