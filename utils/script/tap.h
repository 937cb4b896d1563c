/* Runs a script in the recorder, on the blocks of a recording as they are written. */
#pragma once

#include "script/script.h"
#include "write/store.h"

/* The script starts when the recording does. */
struct store_tap *script_tap_create(const struct script_settings *settings, struct error *error);

/* Gives the script the last calls. Returns what script_close() does, or 0 if it never started. */
int script_tap_close(struct store_tap *tap, struct error *error);
