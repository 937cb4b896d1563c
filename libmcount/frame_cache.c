#include "frame_cache.h"

#include "mailbox.h"

enum {
	FIRST_CAPACITY = 1 << 10,
	MAX_CAPACITY = 1 << 24,

	/* In the place of an address. */
	FORGOTTEN = 1,
	BEING_WRITTEN = 2,
};

struct frame_cache *frame_cache;
uint32_t frame_cache_revision;

/* The table never gets more than half full, so that each search ends. */
static bool insert(struct frame_cache *cache, uintptr_t address, const struct frame_rule *rule)
{
	for (uint32_t at = frame_cache_home(address);; at++) {
		struct cached_rule *entry = &cache->entries[at & cache->mask];
		uintptr_t key = LOAD(entry->address);

		if (!key && INCREMENT(cache->count) > cache->mask / 2)
			return false;
		if (key <= FORGOTTEN && SWAP_IF(entry->address, key, BEING_WRITTEN)) {
			entry->rule = *rule;
			STORE(entry->address, address);
			return true;
		}
	}
}

/* What another thread adds to the old table meanwhile is asked for again. */
static void grow(struct frame_cache *old)
{
	uint32_t capacity = old ? 4 * (old->mask + 1) : FIRST_CAPACITY;
	size_t size = sizeof(*old) + capacity * sizeof(*old->entries);
	uint32_t revision = LOAD(frame_cache_revision);
	struct frame_cache *grown = capacity <= MAX_CAPACITY ? map_memory(size) : NULL;

	if (!grown)
		return;
	grown->mask = capacity - 1;
	for (uint32_t i = 0; old && i <= old->mask; i++) {
		uintptr_t address = LOAD(old->entries[i].address);

		if (address > BEING_WRITTEN)
			insert(grown, address, &old->entries[i].rule);
	}
	if (revision != LOAD(frame_cache_revision) || !SWAP_IF(frame_cache, old, grown))
		unmap_memory(grown, size);
}

struct frame_rule learn_rule_at(uintptr_t address)
{
	struct frame_rule rule = { .base = FRAME_IS_OUTERMOST };
	struct conversation talk;

	conversation_begin(&talk);
	if (ask(&talk, REQUEST_FRAME, address, 0, NULL)) {
		struct frame_cache *cache;

		memcpy(&rule, talk.mailbox->data, sizeof(rule));
		while (!(cache = LOAD(frame_cache)) || !insert(cache, address, &rule)) {
			grow(cache);
			if (cache == LOAD(frame_cache))
				break;
		}
	}
	conversation_end(&talk);
	return rule;
}

void frame_cache_forget(uintptr_t start, uintptr_t end)
{
	INCREMENT(frame_cache_revision);

	struct frame_cache *cache = LOAD(frame_cache);
	for (uint32_t i = 0; cache && i <= cache->mask; i++)
		if (LOAD(cache->entries[i].address) - start < end - start)
			STORE(cache->entries[i].address, FORGOTTEN);
}
