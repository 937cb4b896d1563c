#include "format/block.h"

#include <zlib.h>
#include <zstd.h>

enum {
	SEARCH_WINDOW = 64 << 10
};

static uint32_t checksum(const void *data, size_t size)
{
	return (uint32_t)crc32_z(0, data, size);
}

static uint32_t header_checksum(const struct block_header *header)
{
	return checksum(header, offsetof(struct block_header, header_checksum));
}

void block_seal(struct block_header *header, const void *body, size_t size)
{
	memcpy(header->magic, BLOCK_MAGIC, sizeof(header->magic));
	header->size = (uint32_t)size;
	header->body_checksum = checksum(body, size);
	header->header_checksum = header_checksum(header);
}

bool block_is_sound(const struct block_header *header, uint64_t room)
{
	return memcmp(header->magic, BLOCK_MAGIC, sizeof(header->magic)) == 0 &&
	       header->header_checksum == header_checksum(header) &&
	       sizeof(*header) + header->size <= room && header->size <= MAX_BLOCK_SIZE &&
	       header->unpacked_size <= MAX_BLOCK_SIZE && header->function_limit <= MAX_FUNCTIONS &&
	       header->first_time <= header->last_time;
}

bool block_find(int descriptor, uint64_t file_size, uint64_t *offset, struct block_header *header)
{
	uint8_t window[SEARCH_WINDOW];

	for (size_t wanted = sizeof(*header); *offset < file_size; wanted = sizeof(window)) {
		ssize_t size =
			pread(descriptor, window, MIN(wanted, file_size - *offset), (off_t)*offset);

		if (size < (ssize_t)sizeof(*header))
			break;
		for (size_t at = 0; at + sizeof(*header) <= (size_t)size; at++, ++*offset) {
			memcpy(header, window + at, sizeof(*header));
			if (block_is_sound(header, file_size - *offset))
				return true;
		}
	}
	return false;
}

bool block_read_body(int descriptor, uint64_t offset, const struct block_header *header,
                     struct buffer *body)
{
	body->size = 0;
	if (!buffer_reserve(body, header->size) ||
	    pread(descriptor, body->data, header->size, (off_t)(offset + sizeof(*header))) !=
	            (ssize_t)header->size)
		return false;
	body->size = header->size;
	return checksum(body->data, body->size) == header->body_checksum;
}

bool frame_may_hold(const void *frame, size_t packed_size, size_t size)
{
	return size <= MAX_BLOCK_SIZE && size <= packed_size * MAX_EXPANSION &&
	       ZSTD_getFrameContentSize(frame, packed_size) == size;
}

bool block_unpack(const struct block_header *header, const void *stored, struct buffer *body)
{
	size_t size = header->unpacked_size;

	body->size = 0;
	if (!size) {
		buffer_put(body, stored, header->size);
		return !body->failed;
	}
	if (!frame_may_hold(stored, header->size, size) || !buffer_reserve(body, size) ||
	    ZSTD_decompress(body->data, size, stored, header->size) != size)
		return false;
	body->size = size;
	return true;
}

bool block_unpack_body(int descriptor, uint64_t offset, const struct block_header *header,
                       struct buffer *body)
{
	AUTO_BUFFER struct buffer frame = { 0 };

	if (!header->unpacked_size)
		return block_read_body(descriptor, offset, header, body);
	body->size = 0;
	return block_read_body(descriptor, offset, header, &frame) &&
	       block_unpack(header, frame.data, body);
}
