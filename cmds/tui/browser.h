/* The browser holds the views of one trace and their history, and runs the loop that reads keys. */
#pragma once

#include "../options/options.h"
#include "analysis/grouping.h"
#include "search.h"

/* The views that keep their state while others are shown. */
enum main_view {
	VIEW_GRAPH,
	VIEW_REPORT,
	VIEW_FLAME,
	VIEW_REPLAY,
	VIEW_INFO,
	VIEW_HELP,
	MAIN_VIEW_COUNT,
};

enum {
	MAX_HISTORY = 32,
	MAX_KEYS_AHEAD = 64,
};

#define ALL_SESSIONS UINT32_MAX

struct browser {
	const struct options *options;
	struct view *view;
	struct grouping grouping;
	struct loader loader;
	struct job tree;  /* its answer is a struct call_tree */
	uint32_t session; /* the id of the image that the graphs show */

	struct pane *main_panes[MAIN_VIEW_COUNT];
	struct pane *history[MAX_HISTORY]; /* the last is on the screen */
	size_t history_count;

	struct search search;
	struct buffer message; /* shown until the next key */
	size_t losses_size; /* the size of the text about losses that the user was last told of */
	bool shows_debugging, is_done;
	uint64_t time_to_draw;

	/* For work that takes long. */
	uint64_t next_check;
	bool is_interrupted;
	struct input keys_ahead[MAX_KEYS_AHEAD];
	size_t keys_ahead_count;
};

/* Runs until the user quits. */
int browse(struct view *view, const struct options *options, struct error *error);

static inline struct pane *browser_pane(const struct browser *browser)
{
	return browser->history[browser->history_count - 1];
}

static inline const char *browser_name(const struct browser *browser, uint32_t function)
{
	return view_name(browser->view, function);
}

static inline bool browser_shows_session(const struct browser *browser, uint32_t image)
{
	return browser->session == ALL_SESSIONS || browser->session == image;
}

/* Functions of one name are told apart where the trace knows their sources. */
enum grouping_kind grouping_for(const struct trace *trace);

/* The function that stands for this one in the totals and trees that `view` gives. */
static inline uint32_t browser_group(const struct browser *browser, struct view *view,
                                     uint32_t function)
{
	return group_of(&(struct grouping){ view, view_names(view), browser->grouping.kind,
	                                    browser->grouping.groups },
	                function);
}

/* These functions tell the user if they fail. browser_show() then returns NULL. */
struct pane *browser_show(struct browser *browser, enum main_view view);
void browser_open(struct browser *browser, const struct pane_kind *kind, uint32_t subject);

/* Frees the pane on the screen, unless it is a main one. */
void browser_go_back(struct browser *browser);

void browser_choose_session(struct browser *browser, uint32_t session);

enum {
	MOST_BROWSED_PATHS = 50000 /* of a large tree; with their spreads, they fit a summary */
};

struct analysis_request tree_request(const struct view *view);

/* Returns the job that builds the call tree, and starts it if necessary. */
struct job *browser_tree(struct browser *browser);

void browser_say(struct browser *browser, const char *format, ...) PRINTF_LIKE(2);

/*
 * Call this now and then in a long loop. Once the user has interrupted the work, it returns true
 * until the next key.
 */
bool browser_is_interrupted(struct browser *browser);
