/* Reads keys and the mouse, while the display is open. */
#pragma once

#include "keys.h"

struct input {
	uint32_t key; /* a character, an enum special_key, or 0 for none */
	int y, x;     /* of the mouse */
};

/* Waits at most so many milliseconds. */
struct input read_input(int timeout);
