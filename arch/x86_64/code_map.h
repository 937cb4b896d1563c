/* Who jumps where in a module, as far as it matters for functions' heads and near probes. */
#pragma once

#include "base/array.h"
#include "scan.h"

/* No more of a function's start than this is ever moved. */
enum {
	LONGEST_HEAD = 48
};

struct code_map {
	struct code code; /* one executable segment */
	struct disassembler *disassembler;
	extent_list functions;
	ARRAY(struct reference) long_branches;
	ARRAY(uint32_t) pins;     /* addresses that tables or pointers lead to */
	uint8_t *watched_bits;    /* one for each byte of code: whether what leads there is noted */
	struct instruction swept; /* where the last sweep stopped */
	const struct extent *swept_function;
};

typedef ARRAY(struct instruction) instruction_list;

/* In order of use. The caller fills in `code`, `disassembler` and `functions` first. */
bool code_map_begin(struct code_map *map);
void code_map_watch(struct code_map *map, uint32_t start, uint32_t end); /* besides the heads */
bool code_map_scan(struct code_map *map, uint32_t start, uint32_t end);
bool code_map_pin(struct code_map *map, uint64_t address);

/* Pins the targets of a switch's table of distances, if that is what these bytes are. */
bool code_map_pin_table(struct code_map *map, uint32_t table, const uint8_t *bytes, size_t size);
void code_map_end(struct code_map *map);
void code_map_free(struct code_map *map);

static inline struct extent *code_map_function_at(const struct code_map *map, uint32_t address)
{
	return extent_at(&map->functions, address);
}

bool code_map_is_pinned(const struct code_map *map, uint32_t address);

/* The instruction around an address, found by decoding from the start of its function. */
bool code_map_instruction_at(struct code_map *map, uint32_t address,
                             struct instruction *instruction);

/* Appends the direct jumps, branches and calls to this address. False if there may be others. */
bool code_map_branches_to(struct code_map *map, uint32_t target, instruction_list *branches);

/* Whether a conditional branch of another function leads to its start. */
bool code_map_is_branched_to(struct code_map *map, const struct extent *function);
