/*
 * The terminal, of which a process has one. It is put back as it was on every way out, fatal
 * signals too. Only the main thread may use it, and the others must block the signals.
 */
#pragma once

#include "base/error.h"
#include "keys.h"

/* Fails, and says why, if the standard input and output are no terminal that will do. */
int display_open(bool wants_colors, struct error *error);
void display_close(void);

/* Lends the terminal to another program, and takes it back. */
void display_lend(void);
void display_take_back(void);

int display_width(void);
int display_height(void);
bool display_has_colors(void);

/* The first text where the terminal knows Unicode, else the second. */
const char *glyph(const char *unicode, const char *ascii);

void display_erase(void);

/* The cursor is hidden if `x` is negative. */
void display_show(int cursor_y, int cursor_x);
void display_repaint(void);

struct input {
	uint32_t key; /* a character, an enum special_key, or 0 for none */
	int y, x;     /* of the mouse */
};

/* Waits at most so many milliseconds. */
struct input display_read(int timeout);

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

/* Writes along one line, and drops what does not fit before `end`. */
struct pen {
	int y, x, end;
	int skip; /* columns of text to leave out first */
	bool is_selected;
};

struct pen pen_at(int y);

/* Any bytes: what is not printable is spelled out. */
void pen_put(struct pen *pen, enum style style, const char *text);
void pen_printf(struct pen *pen, enum style style, const char *format, ...) PRINTF_LIKE(3);

/* Blanks up to that column. */
void pen_fill(struct pen *pen, enum style style, int until);

/* The columns that printable text takes. */
int text_width(const char *text);
