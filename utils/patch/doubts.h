/* What code_map.c and doubts.c need of each other. Others use code_map.h. */
#pragma once

#include "patch/code_map.h"

void code_map_add_transfer(struct code_map *map, struct extent *source, struct transfer transfer);
