#include <limits.h>
#include <stdio.h>

#include "commands.h"
#include "control.h"
#include "format/directory.h"
#include "heap.h"
#include "line_questions.h"
#include "reading.h"

static int show_answers(struct printer *printer, struct view *view, const struct options *options,
                        struct error *error)
{
	if (options->wants_locks)
		return options->answer(printer, view, options, error);
	if (options->line_patterns.count)
		return show_lines(printer, view, options, error);
	if (options->wants_heap)
		return show_heap(printer, view, options, error);
	if (options->reports_too) {
		print_text(printer, "#\n# tracery report\n#\n");
		if (show_report(printer, view, options, error) < 0)
			return -1;
		print_text(printer, "\n#\n# tracery replay\n#\n");
	}
	return show_replay(printer, view, options, error);
}

/*
 * An open trace stays readable after it is deleted. So a temporary one is deleted at once, before a
 * signal could leave it behind.
 */
static int show(const struct options *options, const char *directory, bool is_temporary,
                struct error *error)
{
	/* The recorder has filtered the calls, but not the heap. */
	const enum filter_use use = options->wants_heap ? FOR_READING : AFTER_RECORDING;
	struct reading reading;
	int status = reading_open(&reading, directory, options, use, error);

	if (is_temporary)
		directory_remove(directory);
	if (status == 0)
		status = show_on_screen(reading.view, options, show_answers, error);
	reading_close(&reading);
	return status;
}

int run_live(const struct options *options, struct error *error)
{
	const char *parent = getenv("TMPDIR");
	char temporary[PATH_MAX];
	bool has_trace;

	if (options->record.store.host)
		return run_record(options, error);
	if (options->record.pids.count && !wants_to_attach(options))
		return change_recording(options, error);
	if (check_replay_fields(options->fields, error) < 0)
		return -1;
	snprintf(temporary, sizeof(temporary), "%s/tracery-XXXXXX",
	         parent && *parent ? parent : "/tmp");
	if (!options->keeps_trace && !mkdtemp(temporary))
		return fail_errno(error, "cannot create %s (TMPDIR names another place)",
		                  temporary);

	const char *directory = options->keeps_trace ? trace_directory(options) : temporary;
	int status = record_with_script(options, directory, &has_trace, error);
	if (status >= 0 && has_trace)
		return show(options, directory, !options->keeps_trace, error) < 0 ? -1 : status;
	if (!options->keeps_trace)
		directory_remove(directory);
	return status;
}
