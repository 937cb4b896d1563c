#include "code_map.h"

bool code_map_begin(struct code_map *map)
{
	map->is_branched_to = calloc(map->functions.count + 1, sizeof(bool));
	return map->is_branched_to != NULL;
}

void code_map_free(struct code_map *map)
{
	free(map->functions.items);
	free(map->is_branched_to);
}

static void note_reference(struct code_map *map, const struct reference *reference,
                           struct extent *source)
{
	struct extent *function = code_map_function_at(map, reference->target);

	if (!function)
		return;
	if (function->start != reference->target) {
		source->jumps_into_later |= reference->kind != REFERENCE_CALL && function > source;
		return;
	}
	function->is_called |= reference->kind == REFERENCE_CALL;
	map->is_branched_to[function - map->functions.items] |=
		reference->kind == REFERENCE_BRANCH && function != source;
}

/* Only the functions are looked at, since constants share their segment. */
bool code_map_scan(struct code_map *map, uint32_t start, uint32_t end)
{
	FOR_EACH(source, &map->functions) {
		struct code own = { code_at(&map->code, source->start), source->start,
			            source->end };

		if (source->start < start || source->start >= end)
			continue;
		FOR_EACH_REFERENCE(reference, &own,
		                   REFERENCE_CALL | REFERENCE_JUMP | REFERENCE_BRANCH) {
			if (reference.kind == REFERENCE_CALL || reference.target < own.start ||
			    reference.target >= own.end)
				note_reference(map, &reference, source);
		}
	}
	return true;
}
