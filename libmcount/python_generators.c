#include "python_generators.h"

#include "capture.h"
#include "protocol/python.h"
#include "thread.h"

struct word_map live_generators;

/* Number 0 is none. */
static struct {
	struct fiber {
		uint32_t users, next_free;
		int32_t tid; /* of the thread that has run it last */
	} * items;
	size_t size;
	uint32_t last, first_free;
} fibers;

static uint32_t take_fiber(void)
{
	uint32_t number = fibers.first_free;

	if (number) {
		fibers.first_free = fibers.items[number].next_free;
		return number;
	}
	if (fibers.last + 1 == MAX_GENERATORS)
		return 0;
	if ((fibers.last + 2) * sizeof(*fibers.items) > fibers.size) {
		void *larger = grow_memory(fibers.items, &fibers.size);

		if (!larger)
			return 0;
		fibers.items = larger;
	}
	fibers.items[++fibers.last] = (struct fiber){ .tid = this_thread()->own.tid };
	return fibers.last;
}

static void release_fiber(uint32_t number)
{
	if (--fibers.items[number].users)
		return;
	fibers.items[number].next_free = fibers.first_free;
	fibers.first_free = number;
}

bool generator_add(const void *frame, union generator *generator)
{
	if (!generator->fiber && !(generator->fiber = take_fiber()))
		return false;
	fibers.items[generator->fiber].users++;
	if (word_map_set(&live_generators, (uintptr_t)frame, generator->word))
		return true;
	release_fiber(generator->fiber);
	return false;
}

void generator_remove(const void *frame)
{
	union generator generator = generator_at(frame);

	if (!generator.word)
		return;
	word_map_remove(&live_generators, (uintptr_t)frame);
	release_fiber(generator.fiber);
}

void emit_resumption(uint32_t fiber, uintptr_t sp)
{
	struct ring_event events[2];
	uint64_t *words = ((struct ring_values *)(events + 1))->words;
	int32_t *tid = &fibers.items[fiber].tid;

	words[0] = fiber | (*tid == this_thread()->own.tid ? 0 : GENERATOR_HAS_MOVED);
	emit_values(events, sp, note_tag(NOTE_RESUME), words + 1);
	*tid = this_thread()->own.tid;
}

void generators_forget(void)
{
	word_map_clear(&live_generators);
	fibers.last = fibers.first_free = 0;
}
