/* What code_map.c, doubts.c and flags.c need of each other. Others use code_map.h. */
#pragma once

#include "patch/code_map.h"

void code_map_add_transfer(struct code_map *map, struct extent *source, struct transfer transfer);

/* Sets `returns_flags` and `flags_are_read` wherever the sweep has not seen the need. */
void code_map_follow_flags(struct code_map *map);
