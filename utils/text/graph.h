/* The merged call tree, or the tree of threads, as text. */
#pragma once

#include "text/difference.h"

struct graph_settings {
	const char *fields;   /* as -f gives them, or NULL */
	const char *function; /* the root, or NULL for whole programs */
	bool shows_sources, shows_callers, compensates;
	bool has_least_share;
	double least_share; /* in percent of the root's time; smaller branches are folded */
	struct diff_policy policy;
};

/* The second view is the one to compare with, or NULL. */
int print_graph(struct printer *printer, struct view *const views[2],
                const struct graph_settings *settings, struct error *error);
int print_task_graph(struct printer *printer, struct view *view,
                     const struct graph_settings *settings, struct error *error);
