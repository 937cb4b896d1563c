#include "islands.h"

#include "edit.h"

enum {
	LONGEST_PADDING = 256
};

bool islands_init(struct islands *islands, struct code_map *map)
{
	size_t count = map->functions.count;

	*islands = (struct islands){ map, calloc(count + 1, sizeof(struct island)),
		                     calloc(count + 1, sizeof(struct island)) };
	return islands->after && islands->inside;
}

void islands_free(struct islands *islands)
{
	free(islands->after);
	free(islands->inside);
}

static bool is_padding(struct code_map *map, uint32_t at, uint32_t end)
{
	struct instruction instruction;

	for (; at < end; at = end_of(&instruction))
		if (!decode(map->disassembler, &map->code, at, &instruction) ||
		    instruction.flow != FLOW_NOTHING)
			return false;
	return at == end;
}

/* A call at the very end does not return. */
static bool runs_off_its_end(struct code_map *map, const struct extent *function)
{
	struct instruction last;

	return !code_map_instruction_at(map, function->end - 1, &last) ||
	       (falls_through(&last) && !is_call(&last) && *last.bytes != 0xcc);
}

static struct island *padding_after(struct islands *islands, const struct extent *function)
{
	struct code_map *map = islands->map;
	struct island *padding = &islands->after[function - map->functions.items];
	uint32_t end = function == &ARRAY_LAST(&map->functions) ? function->end : function[1].start;

	if (padding->is_checked)
		return padding;
	*padding = (struct island){ function->end, function->end, true };
	if (end > function->end && end - function->end <= LONGEST_PADDING &&
	    is_padding(map, function->end, end) && !runs_off_its_end(map, function)) {
		/* A short function needs the first bytes itself. */
		padding->start =
			MIN(MAX(function->end,
		                skip_landing_mark(&map->code, function->start) + LONG_JUMP),
		            end);
		padding->end = end;
	}
	return padding;
}

uint32_t islands_room_of(struct islands *islands, const struct extent *function)
{
	return padding_after(islands, function)->start;
}

bool islands_claim_padding(struct islands *islands, const struct extent *function, uint32_t end)
{
	struct island *padding = padding_after(islands, function);

	if (padding->end < end)
		return false;
	padding->start = MAX(padding->start, end);
	return true;
}

void islands_donate(struct islands *islands, const struct extent *function, uint32_t start,
                    uint32_t end)
{
	islands->inside[function - islands->map->functions.items] =
		(struct island){ start, end, true };
}

static uint32_t take_from(struct island *island, uint32_t from)
{
	if (island->end - island->start < LONG_JUMP ||
	    !is_within_short_reach(from, island->end - LONG_JUMP))
		return 0;
	return island->end -= LONG_JUMP;
}

uint32_t islands_take(struct islands *islands, const struct extent *function, uint32_t from)
{
	const struct code_map *map = islands->map;
	const struct extent *first = function;

	while (first > map->functions.items && is_within_short_reach(from, first->start))
		first--;
	for (const struct extent *near = first;
	     near <= &ARRAY_LAST(&map->functions) && near->start <= from + INT8_MAX; near++) {
		uint32_t at = take_from(&islands->inside[near - map->functions.items], from);

		if (!at && near->end <= from + INT8_MAX)
			at = take_from(padding_after(islands, near), from);
		if (at)
			return at;
	}
	return 0;
}
