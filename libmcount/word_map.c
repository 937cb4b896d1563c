#include "word_map.h"

void word_map_clear(struct word_map *map)
{
	if (map->pairs)
		unmap_memory(map->pairs, map->capacity * sizeof(*map->pairs));
	*map = (struct word_map){ 0 };
}

static bool grow(struct word_map *map)
{
	size_t capacity = map->capacity ? 2 * map->capacity : PAGE / sizeof(*map->pairs);
	struct word_map larger = { map_memory(capacity * sizeof(*map->pairs)), map->count,
		                   capacity };

	if (!larger.pairs)
		return false;
	for (size_t i = 0; i < map->capacity; i++)
		if (map->pairs[i].key)
			*word_map_place(&larger, map->pairs[i].key) = map->pairs[i];
	word_map_clear(map);
	*map = larger;
	return true;
}

bool word_map_set(struct word_map *map, uint64_t key, uint64_t value)
{
	if (2 * map->count >= map->capacity && !grow(map))
		return false;

	struct word_pair *pair = word_map_place(map, key);
	map->count += !pair->key;
	*pair = (struct word_pair){ key, value };
	return true;
}

/* The pairs that follow may have passed over this place, so they are put in anew. */
void word_map_remove(struct word_map *map, uint64_t key)
{
	struct word_pair *pair = map->count ? word_map_place(map, key) : NULL;

	if (!pair || !pair->key)
		return;
	*pair = (struct word_pair){ 0 };
	map->count--;
	for (size_t at = (size_t)(pair - map->pairs) + 1;
	     (pair = &map->pairs[at & (map->capacity - 1)])->key; at++) {
		struct word_pair moved = *pair;

		*pair = (struct word_pair){ 0 };
		*word_map_place(map, moved.key) = moved;
	}
}

void *grow_memory(void *memory, size_t *size)
{
	size_t new_size = *size ? 2 * *size : page_size;
	void *larger = map_memory(new_size);

	if (!larger)
		return NULL;
	if (memory) {
		memcpy(larger, memory, *size);
		unmap_memory(memory, *size);
	}
	*size = new_size;
	return larger;
}
