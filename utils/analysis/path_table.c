#include "analysis/path_table.h"

void path_table_free(struct path_table *paths)
{
	free(paths->steps.items);
	map_free(&paths->positions);
	string_map_free(&paths->sites);
	pool_free(&paths->pool);
}

uint32_t add_path_step(struct path_table *paths, struct path_step step, uint32_t id)
{
	uint64_t key = (uint64_t)step.parent << 32 | id, position = map_get(&paths->positions, key);

	if (position)
		return (uint32_t)position;
	position = MAX(paths->steps.count, 1);
	return position < UNKNOWN_PATH && ARRAY_EXTEND(&paths->steps, 1) &&
	                       ARRAY_PUSH(&paths->steps, step) &&
	                       map_set(&paths->positions, key, position)
	               ? (uint32_t)position
	               : UNKNOWN_PATH;
}

/* A step has a higher number than its parent. */
uint32_t common_path(const struct path_table *paths, uint32_t left, uint32_t right)
{
	while (left != right) {
		uint32_t *deeper = left > right ? &left : &right;

		*deeper = paths->steps.items[*deeper].parent;
	}
	return left;
}
