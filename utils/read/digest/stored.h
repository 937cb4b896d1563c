/* Digests as blocks of a trace. doc/format.md has their layout. */
#pragma once

#include "read/digest/digest.h"

/* For a digest with sums of chunks that have no gap between them. Sets all but the times. */
void put_digest(struct block_header *header, struct buffer *body, const struct trace *trace,
                const struct digest *digest, uint64_t shortest);

/*
 * The stored digest that begins at this chunk, if the task has all its chunks; else NULL. Sets the
 * end of the range.
 */
const struct chunk *find_stored_digest(const struct trace *trace, struct chunk_range *range);

/*
 * Fills in an empty digest. False if the block is damaged, or does not serve for this request; the
 * chunks must then be read.
 */
bool load_digest(const struct trace *trace, const struct chunk *block, struct chunk_range range,
                 const struct digest_request *request, struct digest *digest);
