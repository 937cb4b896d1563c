/* Callbacks in Python or Lua, over the calls of a trace. A process can run one script. */
#pragma once

#include "read/cursor.h"

struct script_settings {
	const char *path; /* or NULL */
	const char *version;
	char *const *words;
	size_t word_count;
	bool is_recording, omits_values;
	enum match_style match_style;
	enum demangling demangling;
	void (*tell)(const char *warning);
};

/* Appends the file to `text`. Fails unless it is a script in a language that this build can run. */
int script_read(const char *path, struct buffer *text, struct error *error);

/* Runs the script's top level and uftrace_begin. NULL if that fails. */
struct script *script_open(const struct script_settings *settings, struct error *error);

/* False once the script has failed or exited, or its output is closed. */
bool script_is_running(const struct script *script);

/*
 * Runs the script's callbacks for all that the cursor yields, and flushes its output. Closes the
 * cursor.
 */
void script_feed(struct script *script, struct view *view, struct cursor *cursor);
void script_run_out_of_memory(struct script *script);

/*
 * Warns if UFTRACE_FUNCS matches none of the view's functions. Call it once the trace is complete.
 */
void script_check_function_list(struct script *script, struct view *view);

/* Calls uftrace_end. Returns the exit status that the script asks for, or -1 if it has failed. */
int script_close(struct script *script, struct error *error);
