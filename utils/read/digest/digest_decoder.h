/* A decoder that yields what the digests of its chunks keep, and gets those on all cores. */
#pragma once

#include "read/digest/digest.h"
#include "read/trace_source.h"

/* Whether the span can be read in this way, and is long enough to gain by it. */
bool suits_digests(const struct trace *trace, struct chunk_range span);

/* NULL when memory runs out. */
struct decoder *digest_decoder_create(struct trace *trace, struct chunk_range span,
                                      const struct digest_request *request);
