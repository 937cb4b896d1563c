#include "dump.h"

#include <fcntl.h>

#include "base/draft_file.h"
#include "commands.h"
#include "comparing.h"
#include "heap.h"
#include "progress_line.h"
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

/* Leaves in the audience only those who can read this trace. */
static void narrow_to_readers(struct audience *audience, const struct trace *trace)
{
	FOR_EACH(member, trace_members(trace))
		narrow_to_readers(audience, member->trace);
	if (is_merged(trace))
		return;

	AUTO_CLOSE int directory = open(trace_path(trace), O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct stat folder, facts;

	if (fstat(directory, &folder) < 0 ||
	    fstatat(directory, trace_storage(trace).format->info_file, &facts, 0) < 0) {
		audience->mode = 0;
		return;
	}
	if (audience->group == (gid_t)-1)
		audience->group = facts.st_gid;
	if (!(folder.st_mode & S_IXOTH && facts.st_mode & S_IROTH))
		audience->mode &= ~(mode_t)S_IRWXO;
	if (!(folder.st_mode & S_IXGRP && facts.st_mode & S_IRGRP) ||
	    (!(audience->mode & S_IROTH) &&
	     (folder.st_gid != audience->group || facts.st_gid != audience->group)))
		audience->mode &= ~(mode_t)S_IRWXG;
}

static bool is_file_of(const struct view *view, const struct path_end *end)
{
	struct stat status;

	for (size_t i = 0; view && end->exists && stored_trace(view_trace(view), i); i++)
		FOR_EACH(file, trace_storage(stored_trace(view_trace(view), i)).files)
			if (fstat(file->descriptor, &status) == 0 &&
			    is_same_inode(&status, &end->status))
				return true;
	return false;
}

static int write_to_file(const struct dump_format *format, struct view *view,
                         const struct dump_settings *settings, struct error *error)
{
	struct audience audience = { DEFFILEMODE, (gid_t)-1 };
	struct draft_file draft;

	narrow_to_readers(&audience, view_trace(view));
	if (settings->other)
		narrow_to_readers(&audience, view_trace(settings->other));

	int status = draft_file_open(&draft, settings->path, audience, error);
	struct output output = { .descriptor = draft.descriptor,
		                 .before_write = progress_make_way_for };
	if (status == 0 &&
	    (is_file_of(view, &draft.end) || is_file_of(settings->other, &draft.end)))
		status = fail(error, "%s is part of the trace; name another file with -o",
		              settings->path);
	if (status == 0)
		status = check_destination(format, output.descriptor, error);
	if (status == 0)
		status = format->write(&output, view, settings, error);
	if (status == 0)
		status = output_flush(&output) ? draft_file_publish(&draft, error)
		                               : fail(error, "cannot write %s: %s", settings->path,
		                                      strerror(output.error));
	buffer_free(&output.text);
	draft_file_close(&draft);
	return status;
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
	settings.weight = status ? NULL : chosen_weight(options, reading.view);

	struct view *view =
		status ? NULL : view_to_export(&reading, format, options, &notes, error);
	status = !view  ? -1
	         : path ? write_to_file(format, view, &settings, error)
	                : write_to_screen(format, view, &settings, options, error);
	if (status == 0) {
		remark_on_both_estimates(&notes, (struct view *[]){ view, other.view }, NULL);
		tell_each_line(&notes);
	}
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
	if (format && options->dump.table && format->write != dump_parquet)
		return fail(error, "--table is for Parquet files; give -o FILE.parquet");
	return format ? export_as(format, path, options, error) : -1;
}
