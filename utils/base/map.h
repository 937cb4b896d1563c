/* Hash tables from a number or a string to a nonzero number. A zeroed table is empty. */
#pragma once

#include "base/common.h"

struct map_slot {
	uint64_t key, value;
};

struct map {
	struct map_slot *slots;
	size_t count, capacity;
};

void map_free(struct map *map);

/* Makes one key of several numbers, from a first hash of 0. */
static inline uint64_t mixed_hash(uint64_t hash, uint64_t number)
{
	hash = (hash ^ number) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 29;
}

static inline size_t map_home(const struct map *map, uint64_t key)
{
	return (size_t)(key * 0x9e3779b97f4a7c15 >> 32) & (map->capacity - 1);
}

/* Returns 0 if the key is absent. */
static inline uint64_t map_get(const struct map *map, uint64_t key)
{
	if (!map->count)
		return 0;
	for (size_t at = map_home(map, key);; at = (at + 1) & (map->capacity - 1))
		if (map->slots[at].key == key || !map->slots[at].value)
			return map->slots[at].value;
}

/*
 * The functions that add to a map return false when memory runs out. A new capacity must be a power
 * of two, and larger than the present one.
 */
bool map_set(struct map *map, uint64_t key, uint64_t value);
bool map_reserve(struct map *map, size_t capacity);

/* The keys are borrowed, and must outlive the table. */
struct string_map {
	struct map table; /* from a hash to the position in `entries`, plus 1 */
	struct string_entry {
		const char *key;
		uint64_t value;
	} * entries;
	size_t capacity;
};

void string_map_free(struct string_map *map);
uint64_t string_map_get(const struct string_map *map, const char *key);
bool string_map_set(struct string_map *map, const char *key, uint64_t value);
