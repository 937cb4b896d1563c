/* The pieces that the rows of several views are drawn from. */
#pragma once

#include "pane.h"

enum {
	SHARE_WIDTH = 12,
	CALLS_WIDTH = 11,
	WIDE_SCREEN = 100, /* from here on, there is room for another field */
};

#define SHARE_TITLE "Total %     "

/* Each of these draws a right-aligned cell with a blank before it. A share has a small bar too. */
void draw_share(struct pen *pen, uint64_t part, uint64_t whole);
void draw_duration(struct pen *pen, uint64_t time);
void draw_count(struct pen *pen, uint64_t count, int width);
void draw_title(struct pen *pen, const char *title, int width, bool is_sort_key);

/* What is drawn after this scrolls sideways. */
void begin_names(const struct pane *pane, struct pen *pen);

enum style function_style(const struct browser *browser, uint32_t function);
void draw_function(struct pane *pane, struct pen *pen, uint32_t function);

/* The levels of a tree that have room on the rest of the line. */
struct indentation {
	uint32_t first, count;
	bool is_cut; /* the row lies outside them */
};

/* Chooses the visible levels so that the selected row's level is among them. */
struct indentation indentation_for(struct pane *pane, const struct pen *pen,
                                   uint32_t selected_level, uint32_t level);

/* A row whose indentation is cut gets its depth as a number. */
void draw_fold_mark(struct pen *pen, struct indentation shown, uint32_t depth, bool has_children,
                    bool is_folded);

/* After a name: says so if its times are not measured. */
void draw_timing(struct pen *pen, enum timing timing);
