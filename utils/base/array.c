#include "base/array.h"

bool array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t grown = MAX(wanted, MAX(*capacity * 2, 4));
	void *moved;

	memcpy(&moved, items, sizeof(moved));
	moved = reallocarray(moved, grown, item_size);
	if (!moved)
		return false;
	memcpy(items, &moved, sizeof(moved));
	*capacity = grown;
	return true;
}

bool array_extend(void *items, size_t *count, size_t *capacity, size_t wanted, size_t item_size)
{
	char *first;

	if (wanted > *capacity && !array_grow(items, capacity, wanted, item_size))
		return false;
	memcpy(&first, items, sizeof(first));
	memset(first + *count * item_size, 0, (wanted - *count) * item_size);
	*count = wanted;
	return true;
}
