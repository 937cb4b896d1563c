#include "commands.h"
#include "reading.h"

int show_replay(struct printer *printer, struct view *view, const struct options *options,
                struct error *error)
{
	struct replay_settings settings = options->replay;

	settings.fields = options->fields;
	settings.shows_sources = options->shows_sources;
	settings.range_is_relative = options->from.is_relative || options->to.is_relative;
	settings.task_indent = options->has_column_view ? (uint32_t)options->column_offset : 0;
	return print_replay(printer, view, &settings, error);
}

int run_replay(const struct options *options, struct error *error)
{
	return read_and_show(options, show_replay, error);
}
