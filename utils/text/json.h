#pragma once

#include "base/text.h"

/* Any text, as a JSON string with its quotes. */
static inline void put_json_text(struct buffer *out, const char *untrusted)
{
	AUTO_BUFFER struct buffer printable = { 0 };

	put_printable(&printable, untrusted, strlen(untrusted));
	buffer_put_byte(out, '"');
	put_json(out, printable.data, printable.size);
	buffer_put_byte(out, '"');
	out->failed |= printable.failed;
}
