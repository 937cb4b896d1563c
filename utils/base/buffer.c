#include "base/buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/array.h"

void buffer_free(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){ 0 };
}

bool buffer_grow(struct buffer *buffer, size_t extra)
{
	/* One spare byte, for buffer_text(). */
	if (extra > SIZE_MAX / 4 ||
	    !array_grow(&buffer->data, &buffer->capacity, MAX(buffer->size + extra + 1, 64), 1))
		buffer->failed = true;
	return !buffer->failed;
}

void buffer_fill(struct buffer *buffer, char byte, size_t count)
{
	if (buffer_reserve(buffer, count)) {
		memset(buffer->data + buffer->size, byte, count);
		buffer->size += count;
	}
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list arguments;

	for (size_t needed = 64; buffer_reserve(buffer, needed);) {
		size_t room = buffer->capacity - buffer->size;

		va_start(arguments, format);
		int length =
			vsnprintf((char *)buffer->data + buffer->size, room, format, arguments);
		va_end(arguments);
		needed = (size_t)MAX(length, 0);
		if (needed < room) {
			buffer->size += needed;
			return;
		}
	}
}

const char *buffer_text(struct buffer *buffer)
{
	if (!buffer_reserve(buffer, 0))
		return "";
	buffer->data[buffer->size] = '\0';
	return (const char *)buffer->data;
}

char *buffer_take_text(struct buffer *buffer)
{
	const char *text = buffer_text(buffer);
	char *copy = buffer->failed ? NULL : strdup(text);

	buffer_free(buffer);
	return copy;
}

int buffer_read_file(struct buffer *buffer, const char *path, size_t limit)
{
	enum {
		PIECE = 4096
	};
	AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC);
	size_t start = buffer->size;

	while (descriptor >= 0 && buffer_reserve(buffer, PIECE)) {
		ssize_t count = read(descriptor, buffer->data + buffer->size, PIECE);

		if (count <= 0)
			return (int)count;
		buffer->size += (size_t)count;
		if (buffer->size - start > limit) {
			errno = EFBIG;
			break;
		}
	}
	return -1;
}
