/* A growable byte buffer. After a failed allocation, writes are dropped and `failed` stays set. */
#pragma once

#include "base/common.h"

struct buffer {
	uint8_t *data;
	size_t size, capacity;
	bool failed;
};

#define AUTO_BUFFER __attribute__((cleanup(buffer_free)))

enum {
	MAX_VARINT_SIZE = 10
};

void buffer_free(struct buffer *buffer);
bool buffer_grow(struct buffer *buffer, size_t extra);

/* Makes room for `extra` more bytes. */
static inline bool buffer_reserve(struct buffer *buffer, size_t extra)
{
	return LIKELY(extra < buffer->capacity - buffer->size) || buffer_grow(buffer, extra);
}

static inline void buffer_put(struct buffer *buffer, const void *bytes, size_t size)
{
	if (size && buffer_reserve(buffer, size)) {
		memcpy(buffer->data + buffer->size, bytes, size);
		buffer->size += size;
	}
}

static inline void buffer_put_byte(struct buffer *buffer, uint8_t byte)
{
	buffer_put(buffer, &byte, 1);
}

static inline void buffer_put_text(struct buffer *buffer, const char *text)
{
	buffer_put(buffer, text, strlen(text));
}

/* Stores the value as LEB128, and returns the end of the encoding. */
static inline uint8_t *store_varint(uint8_t *next, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*next++ = (uint8_t)(value | 0x80);
	*next++ = (uint8_t)value;
	return next;
}

/* Encodes a signed number so that small negative values give short varints. */
static inline uint64_t zigzag(int64_t value)
{
	return (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
}

static inline void buffer_put_varint(struct buffer *buffer, uint64_t value)
{
	if (buffer_reserve(buffer, MAX_VARINT_SIZE))
		buffer->size =
			(size_t)(store_varint(buffer->data + buffer->size, value) - buffer->data);
}

static inline void buffer_put_signed(struct buffer *buffer, int64_t value)
{
	buffer_put_varint(buffer, zigzag(value));
}

/* Appends the text and its terminating NUL. */
static inline void buffer_put_string(struct buffer *buffer, const char *text)
{
	buffer_put(buffer, text, strlen(text) + 1);
}

void buffer_fill(struct buffer *buffer, char byte, size_t count);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);

/* Returns the contents as a C string, which is valid until the buffer changes. */
const char *buffer_text(struct buffer *buffer);

/*
 * Returns the contents as a C string that the caller frees, or NULL if memory ran out. The buffer
 * is left empty.
 */
char *buffer_take_text(struct buffer *buffer);

/* Appends a file of at most `limit` bytes. Returns -1 with errno set. */
int buffer_read_file(struct buffer *buffer, const char *path, size_t limit);
