/* The whole screen: the pane, with the tabs above it and the status and the hints below. */
#pragma once

#include "browser.h"

extern const struct tab {
	const char *label;
	enum key_request request;
} tabs[MAIN_VIEW_COUNT];

void draw_frame(struct browser *browser);

/* Changes only the status line. */
void draw_busy_line(void);

enum key_request tab_at(int x);
