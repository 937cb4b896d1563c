#include "base/array.h"

#include <malloc.h>
#include <sys/mman.h>

enum {
	LARGE_ARRAY = 8 << 20,
	LARGE_EXTENSION = 64 << 10
};

/*
 * Page faults would cost more than filling the array. The advice covers the block's whole mapping,
 * since realloc() cannot remap one that is split.
 */
static void prefer_huge_pages(char *block)
{
	size_t offset = (uintptr_t)block % (size_t)getpagesize();

	madvise(block - offset, offset + malloc_usable_size(block), MADV_HUGEPAGE);
}

bool array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t grown = MAX(wanted, MAX(*capacity * 2, 4));
	void *moved;

	memcpy(&moved, items, sizeof(moved));
	moved = reallocarray(moved, grown, item_size);
	if (!moved)
		return false;
	if (grown * item_size >= LARGE_ARRAY)
		prefer_huge_pages(moved);
	memcpy(items, &moved, sizeof(moved));
	*capacity = grown;
	return true;
}

/*
 * A large extension uses calloc(), so that its pages take no memory until they are written. An
 * array that grows by a few items at a time is remapped instead of copied.
 */
bool array_extend(void *items, size_t *count, size_t *capacity, size_t wanted, size_t item_size)
{
	const bool is_large = wanted > *capacity && wanted - *count > LARGE_EXTENSION / item_size;
	char *first;

	if (!is_large && wanted > *capacity && !array_grow(items, capacity, wanted, item_size))
		return false;
	memcpy(&first, items, sizeof(first));
	if (is_large) {
		size_t grown = MAX(wanted, *capacity * 2);
		char *moved = calloc(grown, item_size);

		if (!moved)
			return false;
		if (*count)
			memcpy(moved, first, *count * item_size);
		free(first);
		memcpy(items, &moved, sizeof(moved));
		*capacity = grown;
	} else {
		memset(first + *count * item_size, 0, (wanted - *count) * item_size);
	}
	*count = wanted;
	return true;
}
