/* Growable arrays. A zeroed array is empty. Free `items` when done. */
#pragma once

#include "base/common.h"

#define ARRAY(type)                                                                                \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t count, capacity;                                                            \
	}

#define FOR_EACH(item, array)                                                                      \
	for (__typeof__(*(array)->items) *item = (array)->items;                                   \
	     item && item < (array)->items + (array)->count; item++)

/* ARRAY_RESERVE and ARRAY_PUSH return false when memory runs out, and leave the array unchanged. */
#define ARRAY_RESERVE(array, wanted)                                                               \
	((wanted) <= (array)->capacity ||                                                          \
	 array_grow(&(array)->items, &(array)->capacity, wanted, sizeof(*(array)->items)))

#define ARRAY_PUSH(array, ...)                                                                     \
	(ARRAY_RESERVE(array, (array)->count + 1) &&                                               \
	 ((array)->items[(array)->count] = (__VA_ARGS__), ++(array)->count))

/* Grows the array to at least `wanted` items. The new items are zeroed. */
#define ARRAY_EXTEND(array, wanted)                                                                \
	((wanted) <= (array)->count ||                                                             \
	 array_extend(&(array)->items, &(array)->count, &(array)->capacity, wanted,                \
	              sizeof(*(array)->items)))

#define ARRAY_LAST(array) ((array)->items[(array)->count - 1])

#define ARRAY_SORT(array, compare)                                                                 \
	((array)->count ? qsort((array)->items, (array)->count, sizeof(*(array)->items), compare)  \
	                : (void)0)

/* Counts by binary search the items that meet the condition. Those items must all come first. */
#define PARTITION_POINT(item, array, condition)                                                    \
	({                                                                                         \
		size_t low_ = 0;                                                                   \
		for (size_t high_ = (array)->count; low_ < high_;) {                               \
			size_t middle_ = low_ + (high_ - low_) / 2;                                \
			const __typeof__(*(array)->items) *item = &(array)->items[middle_];        \
			if (condition)                                                             \
				low_ = middle_ + 1;                                                \
			else                                                                       \
				high_ = middle_;                                                   \
		}                                                                                  \
		low_;                                                                              \
	})

bool array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);
bool array_extend(void *items, size_t *count, size_t *capacity, size_t wanted, size_t item_size);
