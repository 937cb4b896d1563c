/* Maps keys to named requests. One table has the bindings, and the help is generated from it. */
#pragma once

#include "base/buffer.h"

/* These codes lie above all Unicode characters. */
enum special_key {
	PRESS_UP = 0x110000,
	PRESS_DOWN,
	PRESS_LEFT,
	PRESS_RIGHT,
	PRESS_PAGE_UP,
	PRESS_PAGE_DOWN,
	PRESS_HOME,
	PRESS_END,
	PRESS_ENTER,
	PRESS_ESCAPE,
	PRESS_BACKSPACE,
	PRESS_WHEEL_UP,
	PRESS_WHEEL_DOWN,
	PRESS_CLICK,
	TERMINAL_RESIZED,
	TERMINAL_GONE,
};

#define CONTROL(letter) ((letter) - '@')

enum key_request {
	DO_NOTHING,
	SHOW_GRAPH,
	SHOW_REPORT,
	SHOW_FLAME,
	SHOW_REPLAY,
	SHOW_THREADS,
	SHOW_SESSIONS,
	SHOW_INFO,
	SHOW_HELP,
	SHOW_CALLERS,
	SHOW_IN_REPORT,
	SHOW_SLOWEST,
	SHOW_HISTOGRAM,
	SHOW_LINES,
	SHOW_WHY,
	SHOW_FIELDS,
	SHOW_SOURCE,
	GO_BACK,
	GO_UP,
	GO_DOWN,
	GO_LEFT,
	GO_RIGHT,
	GO_PAGE_UP,
	GO_PAGE_DOWN,
	GO_FIRST,
	GO_LAST,
	GO_NEXT_SIBLING,
	GO_PREVIOUS_SIBLING,
	GO_PARENT,
	GO_SLOWEST_CHILD,
	GO_NEXT_MATCH,
	GO_PREVIOUS_MATCH,
	DO_CENTRE,
	DO_PAN_LEFT,
	DO_PAN_RIGHT,
	DO_CHOOSE,
	DO_TOGGLE,
	DO_FOLD_CHILDREN,
	DO_UNFOLD_CHILDREN,
	DO_FOLD_ALL,
	DO_UNFOLD_ALL,
	DO_SEARCH,
	DO_ESCAPE,
	DO_SORT,
	DO_DEBUG,
	DO_REPAINT,
	DO_QUIT,
};

struct binding {
	const char *section; /* the title of the part of the help that starts here, or NULL */
	uint32_t keys[2];
	enum key_request request;
	const char *help;
};

/* Ends with a row of zeros. */
extern const struct binding bindings[];

enum key_request request_for(uint32_t key);

/* "Up k". */
void put_keys(struct buffer *out, const struct binding *binding);
