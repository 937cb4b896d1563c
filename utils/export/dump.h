/* The formats of `dump`. */
#pragma once

#include "base/output.h"
#include "trace/view.h"

struct dump_settings {
	bool omits_values;
	bool shows_sources;
};

/* One line for each event, task by task. */
int dump_records(struct output *output, struct view *view, const struct dump_settings *settings,
                 struct error *error);

/* Chrome's trace event JSON. */
int dump_chrome(struct output *output, struct view *view, const struct dump_settings *settings,
                struct error *error);
