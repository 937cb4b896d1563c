/* Callbacks in Python or Lua, over the calls of a trace. */
#pragma once

struct script_settings {
	const char *path; /* or NULL */
};
