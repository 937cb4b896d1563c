#include "code/sorting.h"

enum {
	STRETCH_BITS = 6,
	FEW = 4096,
};

static uint32_t offset_of(const void *item)
{
	return *(const uint32_t *)item;
}

int by_offset(const void *left, const void *right)
{
	return COMPARE(offset_of(left), offset_of(right));
}

/* A counting sort by short stretches of code leaves each item near its place. */
void sort_by_offset(void *items, size_t count, size_t size,
                    int (*compare)(const void *left, const void *right))
{
	char *first = items;
	uint32_t last_stretch = 0;

	for (size_t i = 0; i < count; i++)
		last_stretch = MAX(last_stretch, offset_of(first + i * size) >> STRETCH_BITS);

	AUTO_FREE uint32_t *starts = count > FEW ? calloc(last_stretch + 2, sizeof(*starts)) : NULL;
	AUTO_FREE char *near = starts ? malloc(count * size) : NULL;
	if (!near) {
		if (count)
			qsort(items, count, size, compare);
		return;
	}
	for (size_t i = 0; i < count; i++)
		starts[(offset_of(first + i * size) >> STRETCH_BITS) + 1]++;
	for (uint32_t stretch = 0; stretch < last_stretch; stretch++)
		starts[stretch + 1] += starts[stretch];
	for (const char *item = first; item < first + count * size; item += size)
		memcpy(near + starts[offset_of(item) >> STRETCH_BITS]++ * size, item, size);
	for (size_t i = 0; i < count; i++) {
		char *place = first + i * size;

		for (; place > first && compare(place - size, near + i * size) > 0; place -= size)
			memcpy(place, place - size, size);
		memcpy(place, near + i * size, size);
	}
}
