#include "export/protobuf.h"

#include <limits.h>
#include <zlib.h>

#include "base/text.h"

void put_bytes_field(struct buffer *out, unsigned field, const void *bytes, size_t size)
{
	put_tag(out, field, WIRE_BYTES);
	buffer_put_varint(out, size);
	buffer_put(out, bytes, size);
}

void put_text_field(struct buffer *out, unsigned field, const char *text)
{
	size_t start = begin_field(out, field);

	put_printable(out, text, strlen(text));
	end_field(out, start);
}

/* begin_field() reserved one byte for the length, which is enough for nearly all fields. */
void end_field(struct buffer *out, size_t start)
{
	uint8_t length[MAX_VARINT_SIZE];
	size_t size = out->size - start, extra = (size_t)(store_varint(length, size) - length) - 1;

	if (UNLIKELY(out->failed || !buffer_reserve(out, extra)))
		return;
	if (UNLIKELY(extra))
		memmove(out->data + start + extra, out->data + start, size);
	store_varint(out->data + start - 1, size);
	out->size += extra;
}

void put_packed(struct buffer *out, const struct buffer *plain, enum packing packing)
{
	enum {
		GZIP_BITS = 16,
		MEMORY_LEVEL = 8
	};
	z_stream stream = { .next_in = plain->data, .avail_in = (uInt)plain->size };
	bool is_fine = !plain->failed && plain->size <= INT_MAX &&
	               deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED,
	                            MAX_WBITS + (packing == PACK_GZIP ? GZIP_BITS : 0),
	                            MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK;

	stream.avail_out = (uInt)deflateBound(&stream, plain->size);
	is_fine = is_fine && buffer_reserve(out, stream.avail_out);
	if (is_fine) {
		stream.next_out = out->data + out->size;
		is_fine = deflate(&stream, Z_FINISH) == Z_STREAM_END;
		out->size += stream.total_out;
	}
	out->failed |= !is_fine;
	deflateEnd(&stream);
}
