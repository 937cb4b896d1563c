/* Buffered output to a descriptor. Append to `text`, and call output_continues() now and then. */
#pragma once

#include "base/buffer.h"

struct output {
	struct buffer text;
	int descriptor;
	int error; /* the errno of the first failed write; EPIPE when the reader has left */
	void (*before_write)(int descriptor); /* or NULL */
};

/* Returns -1 with errno set. */
int write_all(int descriptor, const void *data, size_t size);

bool output_flush(struct output *output);

/*
 * Flushes the text if enough has gathered. Returns false after a failure, so that the caller can
 * stop producing output.
 */
static inline bool output_continues(struct output *output)
{
	enum {
		ENOUGH = 64 << 10
	};

	return output->text.size < ENOUGH && !output->text.failed ? !output->error
	                                                          : output_flush(output);
}
