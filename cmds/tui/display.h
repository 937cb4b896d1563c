/*
 * The process's one terminal. Its state is restored on every exit, fatal signals included. Only the
 * main thread may use it, and the other threads must block the signals.
 */
#pragma once

#include "base/common.h"
#include "base/error.h"

/* Fails, and says why, unless standard input and output are a suitable terminal. */
int display_open(bool wants_colors, struct error *error);
void display_close(void);

/* Lends the terminal to another program, and takes it back. */
void display_lend(void);
void display_take_back(void);

int display_width(void);
int display_height(void);

/* Returns `unicode` if the terminal supports Unicode, and else `ascii`. */
const char *glyph(const char *unicode, const char *ascii);

void display_erase(void);

/* The cursor is hidden if `x` is negative. */
void display_show(int cursor_y, int cursor_x);
void display_repaint(void);
