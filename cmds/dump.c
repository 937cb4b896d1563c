#include "export/dump.h"

#include "commands.h"
#include "reading.h"

static int show_dump(struct printer *printer, struct view *view, const struct options *options,
                     struct error *error)
{
	struct dump_settings settings = { options->replay.omits_values, options->shows_sources };

	return (options->format == FORMAT_CHROME ? dump_chrome : dump_records)(
		&printer->output, view, &settings, error);
}

int run_dump(const struct options *options, struct error *error)
{
	return read_and_show(options, show_dump, error);
}
