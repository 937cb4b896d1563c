/* The kinds of pane. Each is defined in the file of its name. */
#pragma once

#include "browser.h"

extern const struct pane_kind graph_view, report_view, flame_view, replay_view, info_view,
	help_view, threads_view, sessions_view, fields_view;

/* The subject of these panes is a function. */
extern const struct pane_kind callers_view, slowest_view, histogram_view, source_view;

void report_select(struct pane *pane, uint32_t function);

/* `exit` is that of the call to select, or NULL. */
void replay_show(struct browser *browser, uint32_t task, const struct event *exit);

/* Explains the call that has this exit. */
void why_show(struct browser *browser, const struct event *exit);

/* One line for each thing that the trace is known to lack. */
void put_losses(struct buffer *out, const struct trace *trace);
