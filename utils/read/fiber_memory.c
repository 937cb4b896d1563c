#include "read/fiber_memory.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/map.h"
#include "read/view_private.h"

struct fiber_memory {
	struct map calls; /* the facts of the calls that were suspended */
	unsigned wanted;
	view_reader read_through;
	pthread_mutex_t lock;
	atomic_bool is_surveyed;
	bool failed;
};

struct fiber_memory *fiber_memory_create(unsigned facts, view_reader read_through)
{
	struct fiber_memory *memory = calloc(1, sizeof(*memory));

	if (memory) {
		memory->wanted = facts;
		memory->read_through = read_through;
		pthread_mutex_init(&memory->lock, NULL);
	}
	return memory;
}

void fiber_memory_free(struct fiber_memory *memory)
{
	if (memory)
		map_free(&memory->calls);
	free(memory);
}

static uint64_t key_of(const struct event *event)
{
	return event->start ^ ((uint64_t)event->stack << 32 | event->function) * 0x9e3779b97f4a7c15;
}

static bool survey(const struct view *view, enum fiber_fact fact)
{
	struct view whole = *view;

	if (!(view->fibers->wanted & fact))
		return true;
	whole.surveyed_fact = fact;
	whole.settings.from = whole.settings.to = whole.settings.tid_count = 0;
	whole.settings.progress = NULL;
	return view->fibers->read_through(&whole);
}

unsigned fiber_recall(const struct view *view, const struct event *event)
{
	struct fiber_memory *memory = view->fibers;

	if (!view->surveyed_fact && !memory->is_surveyed) {
		pthread_mutex_lock(&memory->lock);
		/* The conditions are surveyed first, since they decide which callees are shown. */
		if (!memory->is_surveyed)
			memory->failed =
				!survey(view, FIBER_CONDITION_FAILED) || !survey(view, FIBER_KEPT);
		memory->is_surveyed = true;
		pthread_mutex_unlock(&memory->lock);
	}
	return memory->failed ? FIBER_NO_MEMORY : (unsigned)map_get(&memory->calls, key_of(event));
}

bool fiber_note(const struct view *view, const struct event *suspension, unsigned facts)
{
	return !(facts & view->surveyed_fact) ||
	       map_set(&view->fibers->calls, key_of(suspension),
	               fiber_recall(view, suspension) | view->surveyed_fact);
}
