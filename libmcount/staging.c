#include "staging.h"

#include "protocol/capture.h"
#include "thread.h"

enum {
	MAX_SLOTS_ON_STACK = 30, /* enough for one string of the usual length */
	BUFFER_BITS = 6,
	BUFFER_SLOTS = 2 + MAX_CAPTURE_WORDS / 2,
};

/* One stays taken if a signal handler jumps out of the hook, so there may be none left. */
static struct shared_buffer {
	_Alignas(64) struct ring_event events[BUFFER_SLOTS];
	uint32_t is_taken;
} buffers[1 << BUFFER_BITS];

struct staging staging_begin(size_t slots)
{
	/* So a thread mostly gets the same one, which is in its cache. */
	size_t first = (uintptr_t)this_thread() * 0x9e3779b97f4a7c15 >> (64 - BUFFER_BITS);
	size_t size = slots * sizeof(struct ring_event);

	if (slots <= MAX_SLOTS_ON_STACK)
		return (struct staging){ 0 };
	for (size_t i = 0; slots <= BUFFER_SLOTS && i < 1 << BUFFER_BITS; i++) {
		struct shared_buffer *buffer = &buffers[(first + i) % (1 << BUFFER_BITS)];

		if (!LOAD(buffer->is_taken) && SWAP_IF(buffer->is_taken, 0, 1))
			return (struct staging){ buffer->events, 0 };
	}
	return (struct staging){ map_memory(size), size };
}

void staging_end(const struct staging *staging)
{
	if (staging->events && staging->mapped_size)
		unmap_memory(staging->events, staging->mapped_size);
	else if (staging->events)
		STORE(((struct shared_buffer *)staging->events)->is_taken, 0);
}
