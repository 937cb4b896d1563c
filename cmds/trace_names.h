/*
 * What the value of -d stands for. It may have placeholders: %p for the recorder's process id, %h
 * for the host's name, %q{NAME} for a variable of the environment, and %% for a percent sign.
 */
#pragma once

#include "options/options.h"

/* For a recorder: fills in the placeholders of the last -d, and makes the directories above it. */
int name_new_trace(struct options *options, struct error *error);

struct trace_paths {
	ARRAY(const char *) list;
	struct map inodes; /* those that are in the list */
	struct pool pool;
};

/*
 * For a reader: adds the trace of this name, or those in the directory of this name, or those that
 * match its placeholders. A name that stands for no trace is added as it is, so that opening it
 * says what is wrong.
 */
int find_traces(struct trace_paths *paths, const char *name, struct error *error);
void trace_paths_free(struct trace_paths *paths);
