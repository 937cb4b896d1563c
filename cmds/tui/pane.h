/*
 * A pane is a view on the screen. Each kind of pane says what its rows are and how to draw one.
 * Scrolling, the mouse and searching are written once, and never need to know how many rows there
 * are.
 */
#pragma once

#include "display.h"
#include "input.h"
#include "loader.h"
#include "pen.h"
#include "text/fields.h"

/* Only the pane's kind knows what a row id means. In a list it counts from 0. */
typedef uint64_t row_id;

enum direction {
	BACKWARD = -1,
	FORWARD = 1,
};

/* The lines above and below the rows. */
enum {
	TOP_MARGIN = 2,
	BOTTOM_MARGIN = 2,
};

/* The first member of each kind's own struct. */
struct pane {
	const struct pane_kind *kind;
	struct browser *browser;
	uint32_t subject; /* what it was opened for; as a rule a function */
	struct buffer title;

	struct job *job; /* the job whose answer it shows, or NULL */
	struct job own_job;
	unsigned version; /* of that answer */

	size_t row_count; /* of a list */
	bool has_rows;
	row_id cursor;
	int cursor_y;           /* counted from the first row on the screen */
	int pan;                /* columns by which names are scrolled */
	uint32_t hidden_levels; /* of indentation, to keep the cursor in sight */

	struct field_table fields; /* empty unless the user can choose fields */
	field_set chosen;
};

/*
 * The first three members are required, and so is one of the ways to draw. The others are optional.
 */
struct pane_kind {
	size_t size;
	const char *hints; /* as "KEY what|KEY what" */
	int (*open)(struct pane *pane, struct error *error);
	void (*draw_row)(struct pane *pane, row_id row, struct pen *pen);

	const char *when_empty;
	void (*close)(struct pane *pane);
	bool (*refresh)(struct pane *pane); /* for a new answer. False when memory runs out */
	int (*take_fields)(struct pane *pane, struct error *error); /* after `chosen` has changed */
	void (*draw_heading)(struct pane *pane, struct pen *pen);
	void (*draw_body)(struct pane *pane); /* in place of the rows */
	void (*describe)(struct pane *pane,
	                 /* Describes the selected row, instead of naming its function. */
	                 struct buffer *out);

	/*
	 * Lists leave these out. `edge` gives the row from which a walk in that direction starts.
	 */
	bool (*edge)(struct pane *pane, row_id *row, enum direction direction, bool into_folds);
	bool (*step)(struct pane *pane, row_id *row, enum direction direction, bool into_folds);
	void (*reveal)(struct pane *pane, row_id row);

	/* A search looks in the function's name and in the text. */
	uint32_t (*function_at)(struct pane *pane, row_id row);
	void (*put_text)(struct pane *pane, row_id row, struct buffer *out);

	/* To speed up a search, skips rows that cannot match, but never moves past the cursor. */
	void (*skip_misses)(struct pane *pane, row_id *row, enum direction direction);

	/*
	 * These get a key or a click first, and return false to leave it to the handling that all
	 * panes share.
	 */
	bool (*handle)(struct pane *pane, enum key_request request);
	bool (*click)(struct pane *pane, int y, int x);
};

/* NULL after a failure. */
struct pane *pane_create(struct browser *browser, const struct pane_kind *kind, uint32_t subject,
                         struct error *error);
void pane_free(struct pane *pane);

/* Has the pane show a job of its own. */
void pane_load(struct pane *pane, const struct job_kind *kind, uint32_t subject);

/* Call this before any other use of the pane, since its job's answer may have been replaced. */
void pane_refresh(struct pane *pane);

/* The next refresh makes its rows anew from the same answer. */
void pane_invalidate(struct pane *pane);

int pane_height(void);
void pane_draw(struct pane *pane);
bool pane_handle(struct pane *pane, enum key_request request);
void pane_take_mouse(struct pane *pane, struct input input);

/* Unfolds what hides the row, and scrolls only if it is not on the screen. */
void pane_go_to(struct pane *pane, row_id row);

bool pane_edge(struct pane *pane, row_id *row, enum direction direction, bool into_folds);
bool pane_step(struct pane *pane, row_id *row, enum direction direction, bool into_folds);

/* Returns 0 if the selected row has no function. */
uint32_t pane_function(struct pane *pane);
