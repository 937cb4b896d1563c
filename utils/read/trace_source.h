/*
 * A source holds everything that depends on how a trace is stored. native.c defines the source for
 * tracery's own format, and uftrace/open.c the one for uftrace's. open.c picks the source of a
 * directory.
 */
#pragma once

#include "base/progress.h"
#include "filter/value_spec.h"
#include "format/call_stack.h"
#include "format/value.h"
#include "read/event.h"
#include "read/trace_private.h"

/* The first member of each source's own decoder. */
struct decoder {
	const struct trace_source *source;
	struct progress *progress; /* advances by the bytes that are read; or NULL */
};

struct digest_request;

struct trace_source {
	struct format_traits traits;

	/* Fills in the trace from `trace->path`. `progress` may be NULL. */
	int (*load)(struct trace *trace, struct progress *progress, struct error *error);
	/* Optional. Frees `trace->source_data`, even after a load that failed. */
	void (*unload)(struct trace *trace);
	/* Optional. Looks for names that the loaded trace lacks. False when memory runs out. */
	bool (*find_symbols)(struct trace *trace);
	/* Optional. Marks the damaged chunks without decoding them. */
	void (*verify)(struct trace *trace);

	/* decoder.h describes these operations. */
	struct decoder *(*open_range)(struct trace *trace, struct chunk_range range);
	void (*close_range)(struct decoder *decoder);
	bool (*read)(struct decoder *decoder, event_list *events);
	const struct call_stack *(*stack)(struct decoder *decoder, uint64_t *time);

	/* Optional. Takes the place of digest_decoder_create(). */
	struct decoder *(*open_digests)(struct trace *trace, struct chunk_range range,
	                                const struct digest_request *request);

	/* values.h describes this operation. */
	size_t (*decode_values)(const struct trace *trace, const struct event *event,
	                        struct value values[MAX_ARGUMENTS]);
};
