/*
 * The index of a calls file: now and then, and at its end, a block that repeats the headers of the
 * blocks since the last one. A reader follows these back from the end, and need not visit the rest.
 */
#pragma once

#include "base/array.h"
#include "base/buffer.h"
#include "format/format.h"

/* All zero is an empty one. */
struct file_index {
	struct buffer block;
	uint32_t count;
};

void index_add(struct file_index *index, const struct block_header *header);
bool index_is_full(const struct file_index *index);

/*
 * Returns the block to append, with its header, and starts afresh. NULL if there is nothing to list
 * or memory has run out. It is valid until the next call of index_add().
 */
const struct buffer *index_take(struct file_index *index);
void index_free(struct file_index *index);

typedef ARRAY(struct block_header) header_list;

/* Lists every block of the file, the last one first. False unless the index accounts for each byte.
 */
bool index_read(int descriptor, uint64_t file_size, header_list *headers);
