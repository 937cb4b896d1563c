#include <stdio.h>
#include <sys/wait.h>

#include "commands.h"
#include "crash.h"
#include "heap.h"
#include "process/proc.h"
#include "process/program.h"
#include "read/digest/maker.h"
#include "reading.h"
#include "record/events/listing.h"
#include "record/jit/flags.h"
#include "record/locks.h"
#include "record_summary.h"
#include "script/tap.h"
#include "script_settings.h"

#define RUNTIME "libmcount.so"

enum {
	SIGNAL_STATUS_BASE = 128
};

/*
 * The runtime is beside the executable in a build tree, and at a fixed relative path when
 * installed.
 */
static char *find_runtime(const char *directory, struct error *error)
{
	static const char *const places[] = { RUNTIME, "../lib/tracery/" RUNTIME };
	AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
	AUTO_BUFFER struct buffer path = { 0 };

	for (size_t i = 0; i < (directory ? 1 : COUNT_OF(places)); i++) {
		path.size = 0;
		if (directory || !self)
			buffer_printf(&path, "%s/%s", directory ? directory : ".", places[i]);
		else
			buffer_printf(&path, "%.*s%s", (int)(file_name(self) - self), self,
			              places[i]);

		char *found = realpath(buffer_text(&path), NULL);
		if (found)
			return found;
	}
	fail(error,
	     "cannot find the runtime at %s; install tracery again, or name its directory with "
	     "--libmcount-path",
	     buffer_text(&path));
	return NULL;
}

static const char *joined_patterns(const struct options *options, char letter, struct buffer *text)
{
	FOR_EACH(option, &options->patterns)
		if (option->letter == letter)
			buffer_printf(text, "%s%s", text->size ? ";" : "", option->items);
	return buffer_text(text);
}

static uint32_t power_of_two_from(uint64_t size)
{
	uint32_t power = MIN_RING_SIZE;

	while (power < size)
		power *= 2;
	return power;
}

static int record_with(const struct options *options, struct record_settings settings,
                       struct record_result *result, struct error *error)
{
	static const clockid_t clocks[] = { CLOCK_MONOTONIC, CLOCK_MONOTONIC_RAW, CLOCK_BOOTTIME,
		                            CLOCK_REALTIME };
	static const char *const match_styles[] = { "regex", "glob", "simple" };
	AUTO_BUFFER struct buffer arguments = { 0 };
	AUTO_BUFFER struct buffer results = { 0 };
	const char *locks =
		options->wants_locks ? add_lock_triggers(settings.plan.filter, error) : "";
	const char *const facts[] = {
		"program version", version_line(),
		"cmdline",         options->command_line,
		"arguments",       joined_patterns(options, 'A', &arguments),
		"return values",   joined_patterns(options, 'R', &results),
		"auto-args",       options->wants_all_values ? "true" : "",
		"pattern",         match_styles[options->match_style],
		LOCKS_FACT,        locks,
	};

	if (!locks)
		return -1;

	const bool adds_flags = settings.names_jit_code && options->words.count;
	AUTO_FREE char **flagged = adds_flags ? add_jit_flags(options->words.items, tell) : NULL;
	if (adds_flags && !flagged)
		return fail_memory(error);
	settings.argv = flagged ? flagged : options->words.items;
	settings.ring_size = power_of_two_from(options->ring_size);
	settings.max_string = (uint32_t)options->max_string;
	settings.clock = clocks[options->clock];
	settings.realtime_priority = (int)options->realtime_priority;
	settings.keeps_stdout =
		options->command == COMMAND_LIVE || options->shows_times || options->script.path;
	settings.facts = facts;
	settings.fact_count = COUNT_OF(facts) / 2;
	settings.tell = tell;
	settings.events.has_system_calls |= settings.plan.filter->kernel_triggers.count > 0;
	const bool is_only_heap = records_only_heap(options, settings.plan.filter);
	const bool has_no_events = options->has_no_events || is_only_heap;
	settings.events.omits_defaults = has_no_events;
	settings.events.omits_switches = options->has_no_switches || has_no_events ||
	                                 filter_has_option(settings.plan.filter, 'C') ||
	                                 filter_has_option(settings.plan.filter, 'L');
	settings.plan.records_waits = !options->has_no_waits && !has_no_events;
	settings.plan.traces_library_calls = !options->has_no_library_calls;
	settings.takes_risks = settings.plan.is_forced;
	/* With -p, --force is about seccomp. */
	if (!filter_has_option(settings.plan.filter, 'P') &&
	    (settings.pids.count || !settings.plan.is_forced))
		settings.plan.patched_programs = PATCH_FIRST_PROGRAM;
	settings.plan.is_forced |= settings.pids.count || settings.events.has_system_calls ||
	                           settings.plan.traces_nested_library_calls ||
	                           filter_has_option(settings.plan.filter, 'P');
	settings.plan.records_heap = options->wants_heap;
	if (is_only_heap) {
		settings.plan.patched_programs = PATCH_NO_PROGRAM;
		settings.plan.traces_library_calls &= !settings.pids.count;
	}
	settings.plan.records_sources = options->shows_sources || options->wants_all_values ||
	                                filter_has_option(settings.plan.filter, 'L');
	/* A flight recorder drops nearly all of its chunks. */
	if (!settings.store.flight_size)
		settings.store.digester = digest_maker_create(&usual_digests);

	int status = record_program(&settings, result, error);
	digest_maker_free(settings.store.digester);
	return status;
}

/* The exit status of a process that was attached to is not passed on, unless it has crashed. */
static int exit_status_of(const struct record_settings *settings, int wait_status)
{
	if (settings->pids.count && !is_crash(wait_status))
		return 0;
	if (!WIFSIGNALED(wait_status))
		return WEXITSTATUS(wait_status);
	return WTERMSIG(wait_status) == SIGINT ? STATUS_INTERRUPTED
	                                       : SIGNAL_STATUS_BASE + WTERMSIG(wait_status);
}

static int print_events(const char *program, struct error *error)
{
	AUTO_BUFFER struct buffer list = { 0 };

	if (list_events(&list, program, tell, error) < 0)
		return -1;
	dprintf(STDOUT_FILENO, "%s", buffer_text(&list));
	return 0;
}

static void tell_of_idle_remote_options(const struct store_settings *store)
{
	if (store->port && !store->host)
		tell("--port does nothing without --host, so the trace stays on this machine; add "
		     "--host HOST to send it");
	if (store->bind_address || store->command)
		tell("--bind and --run-cmd do nothing here; give them to 'tracery recv'");
}

/*
 * Handles a word that looks like the value of an option but lacks the "=". On the command line that
 * word is taken as the program, which it may really be. In an option file it is dropped.
 */
static int check_loose_value(const struct options *options, struct error *error)
{
	const char *option = options->loose_value.option, *word = options->loose_value.word;

	if (!word)
		return 0;
	if (word != options->words.items[0]) {
		tell_formatted("'%s' and the words after it are ignored; to give --%s a value, "
		               "write --%s=%s",
		               word, option, option, word);
		return 0;
	}

	AUTO_FREE char *program = find_program(word, error);
	if (program)
		return 0;
	return fail(error, "cannot find the program '%s'; to give --%s a value, write --%s=%s",
	            word, option, option, word);
}

int record_into(const struct options *options, const char *directory, bool *has_trace,
                struct error *error)
{
	struct record_settings settings = options->record;
	struct record_result result = { 0 };
	struct filter filter, line_filter = { 0 };

	*has_trace = false;
	if (settings.events.only_lists)
		return print_events(options->words.count ? options->words.items[0] : NULL, error);
	if (check_loose_value(options, error) < 0)
		return -1;
	if (options->words.count && settings.pids.count)
		return fail(error, "give -p or a program to start, not both");
	if (!options->words.count && !settings.pids.count)
		return fail(error, "name a program to trace, as in 'tracery %s ./prog ARGS'",
		            commands[options->command].name);
	if (settings.plan.traces_nested_library_calls && options->has_no_library_calls)
		return fail(error,
		            "-l traces more library calls and --no-libcall none; choose one");
	if (!is_own_proc())
		return fail(error, "recording needs /proc, which is not mounted, or is another PID "
		                   "namespace's; run 'mount -t proc proc /proc'");

	AUTO_FREE char *runtime = find_runtime(options->runtime_directory, error);
	if (!runtime)
		return -1;
	tell_of_idle_remote_options(&settings.store);
	settings.store.directory = directory;
	settings.runtime_path = runtime;
	settings.plan.filter = &filter;
	settings.plan.line_patterns = options->line_patterns.count ? &line_filter : NULL;

	bool has_run = options_make_filter(options, FOR_RECORDING, &filter, error) == 0 &&
	               options_make_line_filter(options, &line_filter, error) == 0 &&
	               record_with(options, settings, &result, error) == 0;
	filter_free(&filter);
	filter_free(&line_filter);
	*has_trace = result.has_trace;
	if (!has_run)
		return -1;
	tell_of_recording(options, directory, &result);
	return exit_status_of(&settings, result.wait_status);
}

int record_with_script(const struct options *options, const char *directory, bool *has_trace,
                       struct error *error)
{
	if (!options->script.path)
		return record_into(options, directory, has_trace, error);

	struct script_settings settings = script_settings_of(options, true);
	struct options tapped = *options;
	*has_trace = false;
	if (!(tapped.record.store.tap = script_tap_create(&settings, error)))
		return -1;

	int status = record_into(&tapped, directory, has_trace, error);
	int script_status = script_tap_close(tapped.record.store.tap, error);
	return script_status && status >= 0 ? script_status : status;
}

int run_record(const struct options *options, struct error *error)
{
	bool has_trace;

	return record_with_script(options, trace_directory(options), &has_trace, error);
}
