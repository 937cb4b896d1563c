/* Writes styled text on the display. */
#pragma once

#include "base/common.h"

enum style {
	STYLE_PLAIN,
	STYLE_FAINT,
	STYLE_BOLD,
	STYLE_HOT,
	STYLE_WARM,
	STYLE_LIBRARY,
	STYLE_VALUE,
	STYLE_KEY,
	STYLE_MATCH,
	STYLE_PROBLEM,
	STYLE_BAR,
	STYLE_BAR_CHOSEN,
	STYLE_FLAME_WAITING,
	STYLE_FLAME_LIBRARY,
	STYLE_FLAME_CHOSEN,
	STYLE_FLAME,
	FLAME_SHADES = 5,
	STYLE_COUNT = STYLE_FLAME + FLAME_SHADES,
};

/* A pen writes along one line, and drops what does not fit before `end`. */
struct pen {
	int y, x, end;
	int skip; /* columns of text to leave out first */
	bool is_selected;
};

struct pen pen_at(int y);

/* The text may be any bytes: unprintable ones are escaped. */
void pen_put(struct pen *pen, enum style style, const char *text);
void pen_printf(struct pen *pen, enum style style, const char *format, ...) PRINTF_LIKE(3);

/* Blanks up to that column. */
void pen_fill(struct pen *pen, enum style style, int until);

/* The columns that printable text takes. */
int text_width(const char *text);

/* For display_open(). */
void pen_choose_colors(bool wants_colors);
bool pen_has_colors(void);
