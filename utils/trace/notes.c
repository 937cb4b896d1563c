#include "trace/notes.h"

void write_unhooked_later(struct trace_writer *writer, uint64_t time, const char *reason,
                          const uint32_t *functions, size_t count)
{
	struct buffer *body = begin_meta(writer);

	buffer_put_varint(body, time);
	buffer_put_string(body, reason);
	for (size_t i = 0; i < count; i++)
		buffer_put_varint(body, functions[i]);
	end_meta(writer, BLOCK_UNHOOKED_LATER);
}
