/*
 * The terminal, of which a process has one. It is put back as it was on every way out, fatal
 * signals too. Only the main thread may use it, and the others must block the signals.
 */
#pragma once

#include "base/common.h"
#include "base/error.h"

/* Fails, and says why, if the standard input and output are no terminal that will do. */
int display_open(bool wants_colors, struct error *error);
void display_close(void);

/* Lends the terminal to another program, and takes it back. */
void display_lend(void);
void display_take_back(void);

int display_width(void);
int display_height(void);

/* The first text where the terminal knows Unicode, else the second. */
const char *glyph(const char *unicode, const char *ascii);

void display_erase(void);

/* The cursor is hidden if `x` is negative. */
void display_show(int cursor_y, int cursor_x);
void display_repaint(void);
