#include "record_summary.h"

#include <errno.h>
#include <stdio.h>

#include "base/text.h"
#include "base/units.h"
#include "crash.h"
#include "reading.h"
#include "text/overview.h"

#define LONGEST_OVERVIEW SECOND

enum {
	FEW_CALLS = 5000000 /* these are read to the end, however busy the machine is */
};

static uint64_t overview_deadline;
static struct progress overview_progress;

static void put_count(struct buffer *out, uint64_t count, const char *noun)
{
	put_grouped(out, count);
	buffer_printf(out, " %s%s", noun, count == 1 ? "" : "s");
}

static void tell_of_budget(const struct record_result *result)
{
	AUTO_BUFFER struct buffer line = { 0 };

	buffer_put_text(&line, "--budget");
	if (result->counted_count) {
		buffer_put_text(&line, " only counted the calls of ");
		put_count(&line, result->counted_count, "function");
	}
	if (result->dropped_count) {
		buffer_put_text(&line, result->counted_count ? ", and unhooked " : " unhooked ");
		put_count(&line, result->dropped_count, "function");
	}
	buffer_put_text(&line, "; 'tracery info --unhooked' says which, and when");
	tell(buffer_text(&line));
}

static void tell_of_trace(const struct record_result *result, bool has_heap, const char *where,
                          const char *place)
{
	AUTO_BUFFER struct buffer line = { 0 };

	if (result->call_count || !has_heap) {
		put_count(&line, result->call_count, "call");
		buffer_put_text(&line, " on ");
		put_count(&line, result->thread_count, "thread");
		buffer_put_text(&line, ", ");
	}
	buffer_put_text(&line, has_heap ? "the heap, " : "");
	put_size(&line, result->size);
	buffer_printf(&line, " %s %s", where, place);
	tell(buffer_text(&line));
}

static void watch_deadline(uint64_t done, uint64_t total)
{
	if (done < total && monotonic_time() > overview_deadline)
		overview_progress.is_cancelled = true;
}

static void put_next_command(struct buffer *out, const struct options *options)
{
	buffer_put_text(out, "go on with: ");
	put_shell_quoted(out, program_invocation_name);
	buffer_put_text(out, options->wants_heap ? " report --heap" : " report -s self");
	if (options->directory) {
		buffer_put_text(out, " -d ");
		put_shell_quoted(out, options->directory);
	}
}

/* The user waits for the prompt, so this gives up on a trace that takes long to add up. */
static void tell_of_time(const struct options *options, const char *directory, uint64_t call_count)
{
	const struct options plain = { .command = COMMAND_RECORD,
		                       .demangling = options->demangling };
	AUTO_BUFFER struct buffer lines = { 0 };
	struct reading reading = { 0 };
	struct error ignored;

	overview_deadline = monotonic_time() + LONGEST_OVERVIEW;
	overview_progress.show = call_count > FEW_CALLS ? watch_deadline : NULL;
	if (call_count &&
	    reading_open(&reading, directory, &plain, AFTER_RECORDING, &ignored) == 0) {
		view_set_progress(reading.view, &overview_progress);
		if (put_overview(&lines, reading.view, &ignored) < 0 &&
		    overview_progress.is_cancelled)
			buffer_printf(&lines, "the %s take too long to add up here\n",
			              lines.size ? "waits" : "calls");
	}
	reading_close(&reading);
	put_next_command(&lines, options);
	tell_each_line(&lines);
}

static void print_times(const struct record_result *result)
{
	const struct rusage *usage = &result->usage;

	dprintf(STDOUT_FILENO, "elapsed time: %llu.%09llu sec\n", result->elapsed / SECOND,
	        result->elapsed % SECOND);
	/* Only the program's parent can get its CPU times. */
	if (result->has_usage)
		dprintf(STDOUT_FILENO,
		        " system time: %ld.%06ld000 sec\n   user time: %ld.%06ld000 sec\n",
		        usage->ru_stime.tv_sec, usage->ru_stime.tv_usec, usage->ru_utime.tv_sec,
		        usage->ru_utime.tv_usec);
}

void tell_of_recording(const struct options *options, const char *directory,
                       const struct record_result *result)
{
	const char *host = options->record.store.host;

	if (result->has_trace && !host)
		tell_of_crash(directory, result);
	if (*result->hooked)
		tell_formatted("hooked %s", result->hooked);
	if (options->record.budget && (result->counted_count || result->dropped_count))
		tell_of_budget(result);
	if (options->is_verbose && result->longest_stop)
		tell_formatted("no thread was stopped for longer than %.1f ms",
		               (double)result->longest_stop / MILLISECOND);
	if (options->shows_times)
		print_times(result);

	bool is_watched = options->command == COMMAND_RECORD && !options->record.keeps_pid &&
	                  isatty(STDERR_FILENO);
	if (result->has_trace && (options->is_verbose || is_watched))
		tell_of_trace(result, options->wants_heap, host ? "sent to" : "in",
		              host ? host : directory);
	if (result->has_trace && is_watched && !host && (result->call_count || options->wants_heap))
		tell_of_time(options, directory, result->call_count);
}
