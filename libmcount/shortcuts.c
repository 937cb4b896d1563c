#include "shortcuts.h"

#include "session.h"

enum {
	MAX_SHORTCUTS = 1 << 19,
	MAX_PLACES = 1 << 18,
};

/* The first two are as the assembly expects them. */
struct tables {
	uint32_t shortcut_index[INDEX_SLOTS];
	struct shortcut shortcuts[MAX_SHORTCUTS];
	uint32_t place_index[INDEX_SLOTS];
	struct known_place places[MAX_PLACES];
	uint32_t shortcuts_used, places_used;
};

/* Mapped on first use, since most programs have no such hooks. */
struct tables *shortcut_table;

static struct tables *tables(void)
{
	struct tables *fresh = LOAD(shortcut_table) ? NULL : map_memory(sizeof(*fresh));

	if (fresh && !SWAP_IF(shortcut_table, NULL, fresh))
		unmap_memory(fresh, sizeof(*fresh));
	return LOAD(shortcut_table);
}

/* Finds a record that starts with `address`, from *probe on. Returns its byte offset, or 0. */
static uint32_t find(const uint32_t *index, const void *records, uintptr_t address, uint32_t *probe)
{
	for (;;) {
		uint32_t offset = LOAD(index[(*probe & INDEX_MASK) / 4]);

		*probe += 4;
		if (!offset || *(const uintptr_t *)((const char *)records + offset) == address)
			return offset;
	}
}

/* Two threads may publish the same address. Either record will do. */
static void publish(uint32_t *index, uintptr_t hash, uint32_t offset)
{
	while (!SWAP_IF(index[(hash & INDEX_MASK) / 4], 0, offset))
		hash += 4;
}

uint32_t reserve_record(uint32_t *used, uint32_t capacity)
{
	uint32_t number = LOAD(*used) < capacity ? INCREMENT(*used) : capacity;

	return number < capacity ? number : 0;
}

static uint32_t number_of_place(struct tables *all, uintptr_t address)
{
	uint32_t probe = (uint32_t)address;

	return all ? find(all->place_index, all->places, address, &probe) / sizeof(*all->places)
	           : 0;
}

struct known_place *place_find(uintptr_t address)
{
	struct tables *all = LOAD(shortcut_table);
	uint32_t number = number_of_place(all, address);

	return number && LOAD(all->places[number].revision) == LOAD(resident.header.revision)
	               ? &all->places[number]
	               : NULL;
}

struct known_place *place_remember(struct known_place *place)
{
	struct tables *all = tables();
	uint32_t stale = number_of_place(all, place->address);
	uint32_t number = stale || !all ? stale : reserve_record(&all->places_used, MAX_PLACES);

	if (!number)
		return place;

	struct known_place *kept = &all->places[number];
	kept->address = place->address;
	kept->is_inlined = place->is_inlined;
	kept->slot_distance = place->slot_distance;
	kept->function = place->function;
	STORE(kept->revision, LOAD(resident.header.revision));
	if (!stale)
		publish(all->place_index, place->address, number * sizeof(*place));
	return kept;
}

void shortcut_add(const struct shortcut *shortcut)
{
	struct tables *all = tables();
	uint32_t hash = (uint32_t)(shortcut->call + shortcut->caller), probe = hash, known;

	if (!all)
		return;
	do
		known = find(all->shortcut_index, all->shortcuts, shortcut->call, &probe) /
		        sizeof(*shortcut);
	while (known && all->shortcuts[known].caller != shortcut->caller);

	uint32_t number = known ? known : reserve_record(&all->shortcuts_used, MAX_SHORTCUTS);
	struct shortcut *kept = &all->shortcuts[number];
	if (!number || (known && kept->revision == shortcut->revision))
		return;
	kept->call = shortcut->call;
	kept->caller = shortcut->caller;
	kept->function = shortcut->function;
	kept->distance = shortcut->distance;
	kept->tag = shortcut->tag;
	STORE(kept->revision, shortcut->revision);
	if (!known)
		publish(all->shortcut_index, hash, number * sizeof(*shortcut));
}
