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

/* Uses calloc(), so that the pages of a large extension take no memory until they are written. */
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
