#include "record_summary.h"

#include <stdio.h>

#include "base/units.h"
#include "crash.h"
#include "terminal.h"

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

static void tell_of_trace(const struct record_result *result, const char *where, const char *place)
{
	AUTO_BUFFER struct buffer line = { 0 };

	put_count(&line, result->call_count, "call");
	buffer_put_text(&line, " on ");
	put_count(&line, result->thread_count, "thread");
	buffer_put_text(&line, ", ");
	put_size(&line, result->size);
	buffer_printf(&line, " %s %s", where, place);
	tell(buffer_text(&line));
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
	if (result->has_trace &&
	    (options->is_verbose || (options->command == COMMAND_RECORD &&
	                             !options->record.keeps_pid && isatty(STDERR_FILENO))))
		tell_of_trace(result, host ? "sent to" : "in", host ? host : directory);
}
