#include "dump.h"

#include <errno.h>
#include <fcntl.h>

#include "commands.h"
#include "reading.h"

static int check_destination(const struct dump_format *format, int descriptor, struct error *error)
{
	if (format->is_binary && isatty(descriptor))
		return fail(error, "the %s format is binary, and not for a terminal; give -o FILE",
		            format->name);
	return 0;
}

static int write_to_screen(const struct dump_format *format, struct view *view,
                           const struct dump_settings *settings, const struct options *options,
                           struct error *error)
{
	struct screen screen;

	if (check_destination(format, STDOUT_FILENO, error) < 0)
		return -1;
	screen_open(&screen, options);
	return screen_close(&screen, format->write(&screen.printer.output, view, settings, error),
	                    error);
}

static int write_to_file(const struct dump_format *format, struct view *view,
                         const struct dump_settings *settings, struct error *error)
{
	struct output output = {
		.descriptor = open(settings->path,
		                   O_WRONLY | O_CREAT | O_TRUNC | O_NOCTTY | O_CLOEXEC, 0666)
	};

	if (output.descriptor < 0)
		return fail_errno(error, "cannot write %s", settings->path);

	int status = check_destination(format, output.descriptor, error) < 0
	                     ? -1
	                     : format->write(&output, view, settings, error);
	if (status == 0)
		output_flush(&output);
	buffer_free(&output.text);
	if (close(output.descriptor) == 0 || output.error)
		errno = output.error;
	return status == 0 && errno ? fail_errno(error, "cannot write %s", settings->path) : status;
}

int export_as(const struct dump_format *format, const char *path, const struct options *options,
              struct error *error)
{
	struct dump_settings settings = options->dump;
	struct reading reading, other = { 0 };
	AUTO_BUFFER struct buffer notes = { 0 };

	if (options->other_directory && !format->can_compare)
		return fail(error, "the %s format cannot show a --diff; the html format can",
		            format->name);

	int status = reading_open(&reading, trace_directory(options), options, FOR_READING, error);
	if (status == 0)
		status = reading_open_other(&other, options, error);
	settings.path = path;
	settings.omits_values = options->replay.omits_values;
	settings.shows_sources = options->shows_sources;
	settings.other = other.view;
	settings.notes = &notes;
	if (status == 0)
		status = path ? write_to_file(format, reading.view, &settings, error)
		              : write_to_screen(format, reading.view, &settings, options, error);
	if (status == 0)
		tell_each_line(&notes);
	reading_close(&other);
	reading_close(&reading);
	return status;
}

int run_dump(const struct options *options, struct error *error)
{
	const char *path = options->dump.path;

	if (path && equals(path, "-"))
		path = NULL;

	const struct dump_format *format = find_dump_format(options->format, path, error);
	return format ? export_as(format, path, options, error) : -1;
}
