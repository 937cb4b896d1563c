/* The checksummed blocks that every file of a trace is made of. */
#pragma once

#include "base/buffer.h"
#include "format/format.h"

/* Fills in the magic, the size and both checksums. */
void block_seal(struct block_header *header, const void *body, size_t size);

/* Whether the header is intact and within the limits, and its block fits in `room` bytes. */
bool block_is_sound(const struct block_header *header, uint64_t room);

/*
 * Finds the first sound header at or after *offset whose body is all there, and moves *offset to
 * it. False if there is none.
 */
bool block_find(int descriptor, uint64_t file_size, uint64_t *offset, struct block_header *header);

/* Reads the block's body into `body`, replacing the contents. False if the block is damaged. */
bool block_read_body(int descriptor, uint64_t offset, const struct block_header *header,
                     struct buffer *body);

/* Like block_read_body(), but also decompresses a body that is stored as a zstd frame. */
bool block_unpack_body(int descriptor, uint64_t offset, const struct block_header *header,
                       struct buffer *body);

/* The same for a body that is in memory, and whose checksum needs no test. */
bool block_unpack(const struct block_header *header, const void *stored, struct buffer *body);

/* Whether this zstd frame declares `size` bytes of content, and that size is within the limits. */
bool frame_may_hold(const void *frame, size_t packed_size, size_t size);

static inline size_t block_size(const struct block_header *block)
{
	return sizeof(*block) + block->size;
}
