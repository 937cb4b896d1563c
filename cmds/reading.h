/* What every reading command does: open a trace, filter it, show it, and say what is missing. */
#pragma once

#include "options/option_filter.h"
#include "terminal.h"

struct reading {
	struct trace *trace;
	struct filter filter;
	struct view *view;
};

/* Close it even after a failure. */
int reading_open(struct reading *reading, const char *directory, const struct options *options,
                 enum filter_use use, struct error *error);

/* The same for the trace of --diff. Without that option, its view is NULL. */
int reading_open_other(struct reading *reading, const struct options *options, struct error *error);

/* Tells of damage that was found meanwhile. */
void reading_close(struct reading *reading);

int show_on_screen(struct view *view, const struct options *options, view_printer show,
                   struct error *error);
int read_and_show(const struct options *options, view_printer show, struct error *error);

const char *trace_directory(const struct options *options);
