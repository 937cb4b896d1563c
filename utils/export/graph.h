/* The merged call tree, or the tree of threads, as text. */
#pragma once

#include "export/printer.h"
#include "trace/view.h"

struct graph_settings {
	const char *fields;   /* as -f gives them, or NULL */
	const char *function; /* the root, or NULL for whole programs */
	bool shows_sources;
};

int print_graph(struct printer *printer, struct view *view, const struct graph_settings *settings,
                struct error *error);
int print_task_graph(struct printer *printer, struct view *view, const char *list,
                     struct error *error);
