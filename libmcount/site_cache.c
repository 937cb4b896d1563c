#include "site_cache.h"

#include "session.h"

enum {
	MAX_CACHE_ENTRIES = 1 << 19,
	MAX_PLACES = 1 << 18,
};

/* The assembly relies on the order of the members. */
struct tables {
	uint32_t site_cache_index[INDEX_SLOTS];
	struct site_cache_entry site_cache[MAX_CACHE_ENTRIES];
	uint32_t place_index[INDEX_SLOTS];
	struct known_place places[MAX_PLACES];
	uint32_t entries_used, places_used;
};

/* Mapped on first use, since most programs have no such hooks. */
struct tables *site_cache_table;

static struct tables *tables(void)
{
	struct tables *fresh = LOAD(site_cache_table) ? NULL : map_memory(sizeof(*fresh));

	if (fresh && !SWAP_IF(site_cache_table, NULL, fresh))
		unmap_memory(fresh, sizeof(*fresh));
	return LOAD(site_cache_table);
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
	struct tables *all = LOAD(site_cache_table);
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

void site_cache_add(const struct site_cache_entry *site_cache_entry)
{
	struct tables *all = tables();
	uint32_t hash = (uint32_t)(site_cache_entry->call + site_cache_entry->caller), probe = hash,
		 known;

	if (!all)
		return;
	do
		known = find(all->site_cache_index, all->site_cache, site_cache_entry->call,
		             &probe) /
		        sizeof(*site_cache_entry);
	while (known && all->site_cache[known].caller != site_cache_entry->caller);

	uint32_t number = known ? known : reserve_record(&all->entries_used, MAX_CACHE_ENTRIES);
	struct site_cache_entry *kept = &all->site_cache[number];
	if (!number || (known && kept->revision == site_cache_entry->revision))
		return;
	kept->call = site_cache_entry->call;
	kept->caller = site_cache_entry->caller;
	kept->function = site_cache_entry->function;
	kept->distance = site_cache_entry->distance;
	kept->tag = site_cache_entry->tag;
	STORE(kept->revision, site_cache_entry->revision);
	if (!known)
		publish(all->site_cache_index, hash, number * sizeof(*site_cache_entry));
}
