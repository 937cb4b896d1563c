/* Every call in order of time, as an indented tree. */
#pragma once

#include "read/view.h"
#include "text/printer.h"

struct replay_settings {
	const char *fields;     /* as -f gives them, or NULL */
	bool range_is_relative; /* if so, the time column of a range is relative too */
	bool is_flat;
	bool keeps_leaves_apart;
	bool omits_call_sites;
	bool omits_comments;
	bool omits_values;
	bool shows_libraries;
	bool shows_sources;
	bool separates_tasks;
	uint32_t task_indent; /* levels by which each new task is indented further */
};

int print_replay(struct printer *printer, struct view *view, const struct replay_settings *settings,
                 struct error *error);

/* Checks the argument of -f, so that a mistake is reported before a program is run. */
int check_replay_fields(const char *fields, struct error *error);
