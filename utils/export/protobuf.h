/* Writing protocol buffers, and packing them as their readers expect. */
#pragma once

#include "base/buffer.h"

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_BYTES = 2
};

static inline void put_tag(struct buffer *out, unsigned field, enum wire_type type)
{
	buffer_put_varint(out, (uint64_t)field << 3 | type);
}

static inline void put_number_field(struct buffer *out, unsigned field, uint64_t value)
{
	put_tag(out, field, WIRE_VARINT);
	buffer_put_varint(out, value);
}

/* Both CPUs are little-endian, as the format is. */
static inline void put_fixed_field(struct buffer *out, unsigned field, uint64_t value)
{
	put_tag(out, field, WIRE_FIXED64);
	buffer_put(out, &value, sizeof(value));
}

void put_bytes_field(struct buffer *out, unsigned field, const void *bytes, size_t size);

/* The text may be any bytes. It is made printable, and so valid UTF-8. */
void put_text_field(struct buffer *out, unsigned field, const char *text);

/* Starts a nested message or a packed list. Returns what end_field() needs. */
static inline size_t begin_field(struct buffer *out, unsigned field)
{
	put_tag(out, field, WIRE_BYTES);
	buffer_put_byte(out, 0);
	return out->size;
}

void end_field(struct buffer *out, size_t start);

enum packing {
	PACK_ZLIB,
	PACK_GZIP
};

void put_packed(struct buffer *out, const struct buffer *plain, enum packing packing);
