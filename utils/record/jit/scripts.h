/* Applies the source maps of a program's scripts, as they are when their code is first sampled. */
#pragma once

#include "record/jit/files.h"
#include "symbols/jit/jit_name.h"

/* A zeroed table is empty. */
struct script_table {
	struct string_map scripts; /* struct script *, by path */
	size_t size;               /* of the texts that were read for those that have a map */
};

void script_table_free(struct script_table *table);

/* Gives the function its original source, line and name, if its script has a map. */
void apply_source_map(struct script_table *table, const struct jit_files *files,
                      struct jit_function *function);
