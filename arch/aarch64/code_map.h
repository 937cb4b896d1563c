/* Who jumps to the start of a module's functions. */
#pragma once

#include "scan.h"

/* No more of a function's start than this is ever changed: a landing mark and one instruction. */
enum {
	LONGEST_HEAD = 2 * INSTRUCTION_SIZE
};

struct code_map {
	struct code code; /* one executable segment */
	struct disassembler *disassembler;
	extent_list functions;
	bool *is_branched_to; /* for each function */
};

/* In order of use. The caller fills in `code`, `disassembler` and `functions` first. */
bool code_map_begin(struct code_map *map);
bool code_map_scan(struct code_map *map, uint32_t start, uint32_t end);

/* A patch is one instruction, so no pointer or table can lead into the middle of it. */
static inline bool code_map_pin(struct code_map *map, uint64_t address)
{
	(void)map;
	(void)address;
	return true;
}

static inline bool code_map_pin_table(struct code_map *map, uint32_t table, const uint8_t *bytes,
                                      size_t size)
{
	(void)bytes;
	(void)size;
	return code_map_pin(map, table);
}

static inline void code_map_end(struct code_map *map)
{
	(void)map;
}

void code_map_free(struct code_map *map);

static inline struct extent *code_map_function_at(const struct code_map *map, uint32_t address)
{
	return extent_at(&map->functions, address);
}

/* Whether a conditional branch of another function leads to its start. */
static inline bool code_map_is_branched_to(struct code_map *map, const struct extent *function)
{
	return map->is_branched_to[function - map->functions.items];
}
