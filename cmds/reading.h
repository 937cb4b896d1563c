/* What every reading command does: open a trace, filter it, show it, and say what is missing. */
#pragma once

#include "analysis/weighed_view.h"
#include "options/option_filter.h"
#include "terminal.h"

struct reading {
	struct trace *trace;
	struct filter filter;
	struct view *view;
	struct heap_profile heap; /* these two only after weigh_by_heap() */
	struct weighed_view weighed;
};

/* Call reading_close() even after a failure. */
int reading_open(struct reading *reading, const char *directory, const struct options *options,
                 enum filter_use use, struct error *error);

/* Opens the trace of --diff. Without that option, the reading's view is NULL. */
int reading_open_other(struct reading *reading, const struct options *options, struct error *error);

/* Also reports any damage that was found while reading. */
void reading_close(struct reading *reading);

int show_on_screen(struct view *view, const struct options *options, view_printer show,
                   struct error *error);
int read_and_show(const struct options *options, view_printer show, struct error *error);

const char *trace_directory(const struct options *options);
