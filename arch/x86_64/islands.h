/* Bytes that never run, where a long jump can be put for a short one to reach. */
#pragma once

#include "code_map.h"

struct island {
	uint32_t start, end;
	bool is_checked; /* padding may be run through, if the function before it does not end */
};

struct islands {
	struct code_map *map;
	struct island *after;  /* for each function: the padding that follows it */
	struct island *inside; /* and the bytes that moving its start has freed */
};

bool islands_init(struct islands *islands, struct code_map *map);
void islands_free(struct islands *islands);

/* How far a function may be overwritten: to its end, or into the padding. */
uint32_t islands_room_of(struct islands *islands, const struct extent *function);

/* Lets a function be overwritten up to `end`. False if its padding does not reach so far. */
bool islands_claim_padding(struct islands *islands, const struct extent *function, uint32_t end);

void islands_donate(struct islands *islands, const struct extent *function, uint32_t start,
                    uint32_t end);

/* Room for a long jump that a short one in `function`, which ends at `from`, can reach. 0 if none.
 */
uint32_t islands_take(struct islands *islands, const struct extent *function, uint32_t from);

static inline bool is_within_short_reach(uint32_t from, uint32_t to)
{
	return (int32_t)(to - from) >= INT8_MIN && (int32_t)(to - from) <= INT8_MAX;
}
