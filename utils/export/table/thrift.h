/*
 * Writing Thrift's compact protocol, in which Parquet has its headers and its footer. Each field
 * has its number in full, so that the writer needs no state.
 */
#pragma once

#include "base/buffer.h"

enum thrift_type {
	THRIFT_I32 = 5,
	THRIFT_I64 = 6,
	THRIFT_BINARY = 8,
	THRIFT_LIST = 9,
	THRIFT_STRUCT = 12,
};

/* The fields of a THRIFT_STRUCT follow, and then thrift_end(). */
static inline void thrift_field(struct buffer *out, int field, enum thrift_type type)
{
	buffer_put_byte(out, type);
	buffer_put_signed(out, field);
}

static inline void thrift_end(struct buffer *out)
{
	buffer_put_byte(out, 0);
}

static inline void thrift_i32(struct buffer *out, int field, uint64_t value)
{
	thrift_field(out, field, THRIFT_I32);
	buffer_put_signed(out, (int32_t)value);
}

static inline void thrift_i64(struct buffer *out, int field, uint64_t value)
{
	thrift_field(out, field, THRIFT_I64);
	buffer_put_signed(out, (int64_t)value);
}

static inline void thrift_bytes(struct buffer *out, int field, const void *bytes, size_t size)
{
	thrift_field(out, field, THRIFT_BINARY);
	buffer_put_varint(out, size);
	buffer_put(out, bytes, size);
}

/* The items follow, without field numbers. */
static inline void thrift_list(struct buffer *out, int field, enum thrift_type type, size_t count)
{
	enum {
		LONG_LIST = 15
	};

	thrift_field(out, field, THRIFT_LIST);
	buffer_put_byte(out, (uint8_t)(MIN(count, LONG_LIST) << 4 | type));
	if (count >= LONG_LIST)
		buffer_put_varint(out, count);
}
