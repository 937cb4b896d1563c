/*
 * The rows of an outline, with their fields and folds. These functions are operations for
 * pane_kind.
 */
#pragma once

#include "outline.h"

/* `list` is as -f gives it, or NULL. */
int tree_rows_open(struct pane *pane, const char *list, struct error *error);
void tree_rows_draw_heading(struct pane *pane, struct pen *pen);
void tree_rows_draw(struct pane *pane, row_id row, struct pen *pen);
bool tree_rows_handle(struct pane *pane, enum key_request request);
