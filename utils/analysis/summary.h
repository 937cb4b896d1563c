/*
 * A summary caches the result of an analysis of a whole, long trace in the trace's directory, for
 * the next command. It is an array of structs, and is valid only while the trace's files are
 * unchanged. If anything goes wrong with it, the calls are simply read again.
 */
#pragma once

#include "analysis/request.h"
#include "read/view.h"

struct summary {
	const struct trace *trace;
	int directory; /* -1 if summaries are not used for this view */
	char name[64];
	uint64_t fingerprint;
	uint64_t newest_change; /* of the trace's files */
	uint64_t most_bytes;    /* for all of the trace's summaries together */
	size_t item_size;       /* a multiple of 8 */
};

/* Call this before reading the calls. */
void summary_open(struct summary *summary, const struct view *view, const char *subject,
                  const struct analysis_request *request, size_t item_size);
void summary_close(struct summary *summary);

/* Makes the summary valid only for a command that gives the same bytes here. */
void summary_depend_on(struct summary *summary, const void *key, size_t size);

/* Returns the items, which the caller must validate and free, or NULL. */
void *summary_load(const struct summary *summary, size_t *count);

/*
 * Stores the items, unless damage was found in the trace: the next command must find and report
 * that too. Older summaries are deleted if the room is needed.
 */
void summary_keep(const struct summary *summary, const void *items, size_t count);
