#include "analysis/live_blocks.h"

#include "base/map.h"

static size_t home_of(const struct live_blocks *blocks, uint64_t address)
{
	return map_home(&(struct map){ .capacity = blocks->capacity }, address);
}

/* The slot that has the address, or else the unused one where it belongs. */
static size_t slot_for(const struct live_blocks *blocks, uint64_t address)
{
	size_t at = home_of(blocks, address);

	while (blocks->slots[at].address && blocks->slots[at].address != address)
		at = (at + 1) & (blocks->capacity - 1);
	return at;
}

static bool grow(struct live_blocks *blocks)
{
	const size_t capacity = MAX(2 * blocks->capacity, 16);
	const struct live_blocks grown = { calloc(capacity, sizeof(*grown.slots)), blocks->count,
		                           capacity };

	if (!grown.slots)
		return false;
	for (size_t at = 0; at < blocks->capacity; at++)
		if (blocks->slots[at].address)
			grown.slots[slot_for(&grown, blocks->slots[at].address)] =
				blocks->slots[at];
	free(blocks->slots);
	*blocks = grown;
	return true;
}

bool live_blocks_add(struct live_blocks *blocks, struct live_block block)
{
	if (blocks->count * 2 >= blocks->capacity && !grow(blocks))
		return false;
	blocks->slots[slot_for(blocks, block.address)] = block;
	blocks->count++;
	return true;
}

/* Later entries move up into the hole, so that the table does not fill with marks of removal. */
bool live_blocks_remove(struct live_blocks *blocks, uint64_t address, struct live_block *removed)
{
	struct live_block *slots = blocks->slots;
	const size_t mask = blocks->capacity - 1;
	size_t hole = blocks->count ? slot_for(blocks, address) : 0;

	if (!blocks->count || !slots[hole].address)
		return false;
	*removed = slots[hole];
	for (size_t at = (hole + 1) & mask; slots[at].address; at = (at + 1) & mask) {
		if (((at - home_of(blocks, slots[at].address)) & mask) >= ((at - hole) & mask)) {
			slots[hole] = slots[at];
			hole = at;
		}
	}
	slots[hole].address = 0;
	blocks->count--;
	return true;
}
