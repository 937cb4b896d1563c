/*
 * The writer's view of what makes a recording's digests. That reads chunks, and so belongs to the
 * readers: see read/digest/maker.h. The writer never calls it from two threads at once.
 */
#pragma once

#include "base/buffer.h"
#include "format/format.h"

struct digester {
	/* Sees each sealed block, with the body right behind the header. */
	void (*take)(struct digester *digester, const struct block_header *block);

	/* Fills in a block to write, whose body is not yet packed. False if none is ready. */
	bool (*give)(struct digester *digester, struct block_header *header, struct buffer *body);
};
