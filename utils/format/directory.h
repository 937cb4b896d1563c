/* Recognising a trace's directory, and which of the files in it are the trace's. */
#pragma once

#include "base/array.h"
#include "base/error.h"

struct trace_contents {
	bool is_trace;
	bool has_others;     /* the user's own files */
	ARRAY(char *) files; /* those whose names a trace uses; the format file comes last */
};

#define AUTO_CONTENTS __attribute__((cleanup(contents_free)))

/* False, with errno set, if the directory cannot be listed. */
bool contents_read(struct trace_contents *contents, int directory);
void contents_free(struct trace_contents *contents);

/*
 * Returns a descriptor of the directory. Fails unless it holds a trace that this build can read;
 * the error names the trace's version. That is 0 if the format file is damaged.
 */
int directory_open(const char *path, unsigned long *version, struct error *error);

/* Removes the files of a trace, and then the directory if nothing else is in it. */
void directory_remove(const char *path);

bool is_being_recorded(const char *path);

bool is_trace_directory(const char *path);
bool is_calls_file(int directory, const char *name);
