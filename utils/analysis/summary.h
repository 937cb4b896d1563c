/*
 * The result of an analysis of a whole, long trace, kept in its directory for the next command. It
 * is an array of structs, and counts only while the trace's files are exactly those it was made
 * from. Whatever goes wrong, the calls are simply read again.
 */
#pragma once

#include "analysis/request.h"
#include "read/view.h"

struct summary {
	const struct trace *trace;
	int directory; /* -1 if this view has no summaries */
	char name[64];
	uint64_t fingerprint;
	uint64_t newest_change; /* of the trace's files */
	size_t item_size;       /* a multiple of 8 */
};

/* Call it before reading the calls. */
void summary_open(struct summary *summary, const struct view *view, const char *subject,
                  const struct analysis_request *request, size_t item_size);
void summary_close(struct summary *summary);

/* The items, for the caller to check and to free, or NULL. */
void *summary_load(const struct summary *summary, size_t *count);

/* Not if damage was found meanwhile, which the next command must find and tell of too. */
void summary_keep(const struct summary *summary, const void *items, size_t count);
