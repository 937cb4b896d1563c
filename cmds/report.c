#include "commands.h"
#include "reading.h"

int show_report(struct printer *printer, struct view *view, const struct options *options,
                struct error *error)
{
	struct report_settings settings = options->report;
	struct reading other = { 0 };

	settings.fields = options->command == COMMAND_REPORT ? options->fields : NULL;
	settings.by_thread = options->by_task;
	settings.shows_sources = options->shows_sources && !options->by_task;
	settings.is_csv = has_format(options, "csv");
	if (options->other_directory && options->by_task)
		return fail(error, "--diff compares functions, and cannot be combined with --task");

	int status = options->other_directory ? reading_open(&other, options->other_directory,
	                                                     options, FOR_READING, error)
	                                      : 0;
	if (status == 0)
		status = print_report(printer, view, other.view, &settings, error);
	reading_close(&other);
	return status;
}

int run_report(const struct options *options, struct error *error)
{
	if (options->words.count && !options->answer)
		return fail(error,
		            "report does not expect '%s'; a trace is named with -d DIR, and -F "
		            "picks functions",
		            options->words.items[0]);
	return read_and_show(options, options->answer ? options->answer : show_report, error);
}
