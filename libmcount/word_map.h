/* A hash table from a word to a word, neither of which is 0. It has no lock. All zero is empty. */
#pragma once

#include "system.h"

struct word_map {
	struct word_pair {
		uint64_t key, value;
	} * pairs;
	size_t count, capacity;
};

/* Where the key is, or would go. The map must have a capacity. */
static inline struct word_pair *word_map_place(const struct word_map *map, uint64_t key)
{
	for (size_t at = key * 0x9e3779b97f4a7c15 >> 32;; at++) {
		struct word_pair *pair = &map->pairs[at & (map->capacity - 1)];

		if (pair->key == key || !pair->key)
			return pair;
	}
}

/* 0 if the key is absent. */
static inline uint64_t word_map_get(const struct word_map *map, uint64_t key)
{
	return map->count ? word_map_place(map, key)->value : 0;
}

/* False when memory runs out. */
bool word_map_set(struct word_map *map, uint64_t key, uint64_t value);
void word_map_remove(struct word_map *map, uint64_t key);
void word_map_clear(struct word_map *map);

/* Moves mapped memory of `*size` bytes, which may be none, to twice as much. NULL if it cannot. */
void *grow_memory(void *memory, size_t *size);
