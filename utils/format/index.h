/*
 * The index of a calls file. Now and then, and at the end of the file, the writer appends an index
 * block that repeats the headers of the blocks since the previous index block. A reader follows the
 * index blocks back from the end, and need not visit the other blocks.
 */
#pragma once

#include "base/array.h"
#include "base/buffer.h"
#include "format/format.h"

/* A zeroed index is empty. */
struct file_index {
	struct buffer block;
	uint32_t count;
};

void index_add(struct file_index *index, const struct block_header *header);
bool index_is_full(const struct file_index *index);

/*
 * Returns the index block to append, with its header, and empties the index. Returns NULL if there
 * is nothing to list or memory has run out. The block is valid until the next call of index_add().
 */
const struct buffer *index_take(struct file_index *index);
void index_free(struct file_index *index);

typedef ARRAY(struct block_header) header_list;

/*
 * Lists every block of the file, the last one first. Returns false unless the index accounts for
 * every byte of the file.
 */
bool index_read(int descriptor, uint64_t file_size, header_list *headers);
