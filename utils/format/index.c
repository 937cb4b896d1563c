#include "format/index.h"

#include "format/block.h"

enum {
	HEADER_SIZE = sizeof(struct block_header),
	MAX_HEADERS = 4096,
};

void index_add(struct file_index *index, const struct block_header *header)
{
	if (!index->count++) {
		index->block.size = 0;
		buffer_fill(&index->block, 0, HEADER_SIZE);
	}
	buffer_put(&index->block, header, HEADER_SIZE);

	/*
	 * The magic of the copied header is cleared, so that a search for blocks in a damaged file
	 * does not stop at it.
	 */
	if (!index->block.failed)
		index->block.data[index->block.size - HEADER_SIZE] = 0;
}

bool index_is_full(const struct file_index *index)
{
	return index->count >= MAX_HEADERS;
}

const struct buffer *index_take(struct file_index *index)
{
	struct block_header header = { .kind = BLOCK_INDEX };
	struct buffer *block = &index->block;
	uint32_t count = index->count;

	index->count = 0;
	buffer_put(block, &count, sizeof(count));
	if (!count || block->failed)
		return NULL;
	block_seal(&header, block->data + HEADER_SIZE, block->size - HEADER_SIZE);
	memcpy(block->data, &header, HEADER_SIZE);
	return block;
}

void index_free(struct file_index *index)
{
	buffer_free(&index->block);
}

/* Moves *end back over the block. */
static bool step_back(const struct block_header *header, uint64_t *end, header_list *headers)
{
	if (!block_is_sound(header, *end))
		return false;
	*end -= HEADER_SIZE + header->size;
	return ARRAY_PUSH(headers, *header);
}

static bool read_index_block(int descriptor, uint64_t *end, header_list *headers)
{
	AUTO_BUFFER struct buffer body = { 0 };
	struct block_header header;
	uint32_t count;

	if (pread(descriptor, &count, sizeof(count), (off_t)(*end - sizeof(count))) !=
	    sizeof(count))
		return false;

	uint64_t size = (uint64_t)count * HEADER_SIZE + sizeof(count);
	if (pread(descriptor, &header, HEADER_SIZE, (off_t)(*end - size - HEADER_SIZE)) !=
	            HEADER_SIZE ||
	    header.kind != BLOCK_INDEX || header.size != size ||
	    !step_back(&header, end, headers) || !block_read_body(descriptor, *end, &header, &body))
		return false;
	while (count-- > 0) {
		memcpy(&header, body.data + (size_t)count * HEADER_SIZE, HEADER_SIZE);
		header.magic[0] = BLOCK_MAGIC[0];
		if (!step_back(&header, end, headers))
			return false;
	}
	return true;
}

bool index_read(int descriptor, uint64_t file_size, header_list *headers)
{
	for (uint64_t end = file_size; end;)
		if (!read_index_block(descriptor, &end, headers))
			return false;
	return true;
}
