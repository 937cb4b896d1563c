/* Rows that are lines of text. All functions but the first are operations for pane_kind. */
#pragma once

#include "pane.h"

/* The first member of the struct of each pane that shows them. */
struct text_pane {
	struct pane pane;
	char *text;
	ARRAY(const char *) lines;
};

/* Takes ownership of the text. False when memory runs out. */
bool text_rows_set(struct pane *pane, struct buffer *text);

void text_rows_close(struct pane *pane);
void text_rows_draw(struct pane *pane, row_id row, struct pen *pen);
void text_rows_put(struct pane *pane, row_id row, struct buffer *out);
