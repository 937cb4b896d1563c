#include "export/dump.h"

#include "commands.h"
#include "reading.h"

static int show_dump(struct printer *printer, struct view *view, const struct options *options,
                     struct error *error)
{
	struct dump_settings settings = { options->replay.omits_values, options->shows_sources };

	return (has_format(options, "chrome") ? dump_chrome : dump_records)(&printer->output, view,
	                                                                    &settings, error);
}

int run_dump(const struct options *options, struct error *error)
{
	if (!has_format(options, "chrome") && !has_format(options, "normal"))
		return fail(error, "dump does not have this --format; choose from normal|chrome");
	return read_and_show(options, show_dump, error);
}
