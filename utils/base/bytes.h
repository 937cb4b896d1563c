/*
 * A bounds-checked cursor for parsing all binary input. Reads past the end give zeros, and `failed`
 * stays set.
 */
#pragma once

#include "base/common.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "files are little-endian, as is every supported CPU");

struct bytes {
	const uint8_t *next, *end;
	bool failed;
};

static inline struct bytes bytes_of(const void *data, size_t size)
{
	return (struct bytes){ data, size ? (const uint8_t *)data + size : data, false };
}

static inline size_t bytes_left(const struct bytes *bytes)
{
	return (size_t)(bytes->end - bytes->next);
}

static inline void bytes_fail(struct bytes *bytes)
{
	bytes->next = bytes->end;
	bytes->failed = true;
}

/* The next `size` bytes as a cursor of their own. */
static inline struct bytes bytes_take(struct bytes *bytes, uint64_t size)
{
	if (UNLIKELY(size > bytes_left(bytes))) {
		bytes_fail(bytes);
		return *bytes;
	}

	struct bytes part = bytes_of(bytes->next, size);
	bytes->next = part.end;
	return part;
}

/* Returns a cursor over `size` bytes at `offset`. It has `failed` set if they are not all there. */
static inline struct bytes bytes_part(struct bytes bytes, uint64_t offset, uint64_t size)
{
	bytes_take(&bytes, offset);
	return bytes_take(&bytes, size);
}

/* An unsigned number of up to 8 bytes. */
static inline uint64_t bytes_fixed(struct bytes *bytes, size_t size)
{
	struct bytes part = bytes_take(bytes, size);
	uint64_t value = 0;

	if (bytes_left(&part))
		memcpy(&value, part.next, MIN(size, sizeof(value)));
	return value;
}

static inline uint8_t bytes_byte(struct bytes *bytes)
{
	return (uint8_t)bytes_fixed(bytes, 1);
}

static inline uint64_t bytes_varint(struct bytes *bytes)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64 && bytes->next < bytes->end; shift += 7) {
		uint8_t byte = *bytes->next++;

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	bytes_fail(bytes);
	return 0;
}

/* A varint that must be below `limit`. */
static inline uint32_t bytes_below(struct bytes *bytes, uint64_t limit)
{
	uint64_t value = bytes_varint(bytes);

	if (value < limit)
		return (uint32_t)value;
	bytes_fail(bytes);
	return 0;
}

static inline int64_t bytes_signed(struct bytes *bytes)
{
	uint64_t folded = bytes_varint(bytes);

	return (int64_t)(folded >> 1 ^ -(folded & 1));
}

/* Reads a NUL-terminated string. The result points into the input. */
static inline const char *bytes_string(struct bytes *bytes)
{
	const uint8_t *start = bytes->next;
	const uint8_t *end = bytes_left(bytes) ? memchr(start, '\0', bytes_left(bytes)) : NULL;

	if (!end) {
		bytes_fail(bytes);
		return "";
	}
	bytes->next = end + 1;
	return (const char *)start;
}

static inline int64_t sign_extend(uint64_t value, size_t size)
{
	unsigned unused = size && size < sizeof(value) ? 64 - 8 * (unsigned)size : 0;

	return (int64_t)(value << unused) >> unused;
}
