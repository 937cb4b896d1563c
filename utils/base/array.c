#include "base/array.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	LARGE_BLOCK = 4 << 20
};

/* The advice covers malloc's whole mapping, since realloc cannot move one that is split. */
void *with_huge_pages(void *block)
{
	size_t size = malloc_usable_size(block);
	uintptr_t start = (uintptr_t)block & -(uintptr_t)getpagesize();

	if (size >= LARGE_BLOCK)
		madvise((void *)start, (uintptr_t)block + size - start, MADV_HUGEPAGE);
	return block;
}

bool array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t grown = MAX(wanted, MAX(*capacity * 2, 4));
	void *moved;

	memcpy(&moved, items, sizeof(moved));
	moved = with_huge_pages(reallocarray(moved, grown, item_size));
	if (!moved)
		return false;
	memcpy(items, &moved, sizeof(moved));
	*capacity = grown;
	return true;
}

/* With calloc, the pages that a jump far ahead skips take no memory until they are written. */
bool array_extend(void *items, size_t *count, size_t *capacity, size_t wanted, size_t item_size)
{
	char *first;

	memcpy(&first, items, sizeof(first));
	if (wanted > *capacity) {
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
