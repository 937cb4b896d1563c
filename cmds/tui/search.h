/* The text that is being looked for, in every view. */
#pragma once

#include "pane.h"

struct search {
	struct buffer text;
	bool is_being_typed;
	bool minds_case;
	uint8_t *verdicts; /* by function: 0 if it is not known yet */
};

void search_begin(struct search *search);
void search_end(struct search *search);

/* Handles a key while the search text is being typed. */
void search_take_key(struct pane *pane, uint32_t key);

/* Wraps around at the end. */
void search_next(struct pane *pane, enum direction direction);

bool search_finds_function(struct browser *browser, uint32_t function);

/* Draws the text with the matches highlighted. */
void draw_searchable(struct browser *browser, struct pen *pen, enum style style, const char *text);
