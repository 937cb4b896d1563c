/* Sorting what belongs to places in a module's code, of which a large one has millions. */
#pragma once

#include "base/array.h"

/*
 * Each item starts with its offset, and only a few have the same. `compare` goes by that first.
 * Equal items keep their order.
 */
#define SORT_BY_OFFSET(array, compare)                                                             \
	sort_by_offset((array)->items, (array)->count, sizeof(*(array)->items), compare)

void sort_by_offset(void *items, size_t count, size_t size,
                    int (*compare)(const void *left, const void *right));

int by_offset(const void *left, const void *right);
