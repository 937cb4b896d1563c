#include "base/map.h"

#include "base/array.h"

void map_free(struct map *map)
{
	free(map->slots);
	*map = (struct map){ 0 };
}

static void place(struct map *map, uint64_t key, uint64_t value)
{
	size_t at = map_home(map, key);

	while (map->slots[at].value && map->slots[at].key != key)
		at = (at + 1) & (map->capacity - 1);
	map->count += !map->slots[at].value;
	map->slots[at] = (struct map_slot){ key, value };
}

bool map_reserve(struct map *map, size_t capacity)
{
	struct map grown = { .slots = calloc(capacity, sizeof(*grown.slots)),
		             .capacity = capacity };

	if (!grown.slots)
		return false;
	for (size_t at = 0; at < map->capacity; at++)
		if (map->slots[at].value)
			place(&grown, map->slots[at].key, map->slots[at].value);
	free(map->slots);
	*map = grown;
	return true;
}

bool map_set(struct map *map, uint64_t key, uint64_t value)
{
	if (map->count * 2 >= map->capacity && !map_reserve(map, MAX(map->capacity * 2, 16)))
		return false;
	place(map, key, value);
	return true;
}

void string_map_free(struct string_map *map)
{
	map_free(&map->table);
	free(map->entries);
	*map = (struct string_map){ 0 };
}

/*
 * Strings with the same hash take the following hash values. If the key is absent, *hash is set to
 * the first free value.
 */
static struct string_entry *find_string(const struct string_map *map, const char *key,
                                        uint64_t *hash)
{
	*hash = 0xcbf29ce484222325; /* FNV-1a */
	for (const char *letter = key; *letter; letter++)
		*hash = (*hash ^ (uint8_t)*letter) * 0x100000001b3;
	for (uint64_t position; (position = map_get(&map->table, *hash)); ++*hash)
		if (equals(map->entries[position - 1].key, key))
			return &map->entries[position - 1];
	return NULL;
}

uint64_t string_map_get(const struct string_map *map, const char *key)
{
	uint64_t hash;
	const struct string_entry *entry = find_string(map, key, &hash);

	return entry ? entry->value : 0;
}

bool string_map_set(struct string_map *map, const char *key, uint64_t value)
{
	uint64_t hash;
	struct string_entry *entry = find_string(map, key, &hash);
	size_t count = map->table.count;

	if (!entry) {
		if ((count == map->capacity &&
		     !array_grow(&map->entries, &map->capacity, count + 1, sizeof(*entry))) ||
		    !map_set(&map->table, hash, count + 1))
			return false;
		entry = &map->entries[count];
	}
	*entry = (struct string_entry){ key, value };
	return true;
}
