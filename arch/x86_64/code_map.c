#include "code_map.h"

enum {
	LONGEST_TABLE = 1 << 16
};

static bool is_watched(const struct code_map *map, uint64_t address)
{
	uint64_t bit = address - map->code.start;

	return bit < map->code.end - map->code.start && (map->watched_bits[bit / 8] >> bit % 8 & 1);
}

void code_map_watch(struct code_map *map, uint32_t start, uint32_t end)
{
	for (uint32_t bit = start - map->code.start; bit < end - map->code.start; bit++)
		map->watched_bits[bit / 8] |= (uint8_t)(1 << bit % 8);
}

bool code_map_begin(struct code_map *map)
{
	map->watched_bits = calloc((map->code.end - map->code.start) / 8 + 1, 1);
	if (!map->watched_bits)
		return false;
	FOR_EACH(function, &map->functions)
		code_map_watch(map, function->start,
		               function->start +
		                       MIN(function->end - function->start, LONGEST_HEAD));
	return true;
}

void code_map_free(struct code_map *map)
{
	free(map->functions.items);
	free(map->long_branches.items);
	free(map->pins.items);
	free(map->watched_bits);
}

bool code_map_pin(struct code_map *map, uint64_t address)
{
	return !is_watched(map, address) ||
	       code_map_function_at(map, (uint32_t)address)->start == address ||
	       ARRAY_PUSH(&map->pins, (uint32_t)address);
}

bool code_map_pin_table(struct code_map *map, uint32_t table, const uint8_t *bytes, size_t size)
{
	for (size_t at = 0; at + 4 <= MIN(size, LONGEST_TABLE); at += 4) {
		uint32_t target = table + (uint32_t)load_int32(bytes + at);

		if (target < map->code.start || target > map->code.end)
			break;
		if (!code_map_pin(map, target))
			return false;
	}
	return true;
}

static bool note_reference(struct code_map *map, const struct reference *reference,
                           struct extent *source)
{
	bool is_local =
		source && reference->target >= source->start && reference->target < source->end;
	bool is_jump = reference->kind == REFERENCE_JUMP || reference->kind == REFERENCE_BRANCH;

	if (reference->kind == REFERENCE_ADDRESS)
		return code_map_pin(map, reference->target);
	if (is_jump && source && reference->target >= source->end &&
	    reference->target < map->code.end) {
		const struct extent *later = code_map_function_at(map, reference->target);

		source->jumps_into_later |= later && later->start != reference->target;
	}
	if (!is_watched(map, reference->target))
		return true;

	struct extent *function = is_local ? source : code_map_function_at(map, reference->target);
	if (reference->target == function->start && reference->kind == REFERENCE_CALL) {
		function->is_called = true;
		return true;
	}
	/* A tail call from elsewhere is a call like any other. */
	if (reference->target == function->start && reference->kind == REFERENCE_JUMP && !is_local)
		return true;
	return ARRAY_PUSH(&map->long_branches, *reference);
}

bool code_map_scan(struct code_map *map, uint32_t start, uint32_t end)
{
	struct code range = { code_at(&map->code, start), start, end };
	struct extent *source = NULL;

	FOR_EACH_REFERENCE(reference, &range,
	                   REFERENCE_CALL | REFERENCE_JUMP | REFERENCE_BRANCH | REFERENCE_ADDRESS) {
		if (!source || reference.at >= source->end)
			source = code_map_function_at(map, reference.at);
		if (!note_reference(map, &reference, source))
			return false;
	}
	return true;
}

static int by_target(const void *left, const void *right)
{
	return COMPARE(((const struct reference *)left)->target,
	               ((const struct reference *)right)->target);
}

static int by_value(const void *left, const void *right)
{
	return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

void code_map_end(struct code_map *map)
{
	ARRAY_SORT(&map->long_branches, by_target);
	ARRAY_SORT(&map->pins, by_value);
}

bool code_map_is_pinned(const struct code_map *map, uint32_t address)
{
	return map->pins.count &&
	       bsearch(&address, map->pins.items, map->pins.count, sizeof(address), by_value);
}

bool code_map_instruction_at(struct code_map *map, uint32_t address,
                             struct instruction *instruction)
{
	const struct extent *function = code_map_function_at(map, address);

	if (!function)
		return false;

	uint32_t at = function == map->swept_function && map->swept.address <= address
	                      ? map->swept.address
	                      : function->start;
	for (; decode(map->disassembler, &map->code, at, instruction); at = end_of(instruction)) {
		map->swept = *instruction;
		map->swept_function = function;
		if (address < end_of(instruction))
			return true;
	}
	return false;
}

static bool confirm(struct code_map *map, const struct reference *reference,
                    instruction_list *branches)
{
	struct instruction instruction;

	/* Between functions there is padding, which spells no branch but by its last byte. */
	if (!code_map_instruction_at(map, reference->at, &instruction))
		return !code_map_function_at(map, reference->at) &&
		       code_map_function_at(map, reference->end - 1);
	if (!is_direct(&instruction) || end_of(&instruction) != reference->end ||
	    instruction.target != reference->target)
		return true;
	return ARRAY_PUSH(branches, instruction);
}

bool code_map_branches_to(struct code_map *map, uint32_t target, instruction_list *branches)
{
	const struct extent *function = code_map_function_at(map, target);
	const struct reference *first = map->long_branches.items;
	struct reference key = { .target = target };
	const struct reference *found =
		first ? bsearch(&key, first, map->long_branches.count, sizeof(key), by_target)
		      : NULL;

	while (found && found > first && found[-1].target == target)
		found--;
	for (; found && found < first + map->long_branches.count && found->target == target;
	     found++)
		if (!confirm(map, found, branches))
			return false;

	/* Short jumps to a function's first byte matter only if they are its own. */
	bool is_start = function && function->start == target;
	uint32_t low =
		is_start ? target : target - MIN(target - map->code.start, SHORT_BRANCH_REACH);
	uint32_t high = MIN(is_start ? function->end : map->code.end, target + SHORT_BRANCH_REACH);
	for (uint32_t at = low; at + 2 <= high; at++)
		if (short_branch_target(&map->code, at) == target &&
		    !confirm(map, &(struct reference){ at, at + 2, target, REFERENCE_BRANCH },
		             branches))
			return false;
	return true;
}

bool code_map_is_branched_to(struct code_map *map, const struct extent *function)
{
	instruction_list branches = { 0 };
	bool is_reached = false;

	code_map_branches_to(map, function->start, &branches);
	FOR_EACH(branch, &branches)
		is_reached |= branch->flow == FLOW_BRANCH &&
		              code_map_function_at(map, branch->address) != function;
	free(branches.items);
	return is_reached;
}
