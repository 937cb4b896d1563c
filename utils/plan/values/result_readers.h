/* Optimisers remove a result that no caller reads, and DWARF does not say so. The callers do. */
#pragma once

#include "plan/module_file.h"

/* The direct calls in the module that was asked about last. */
struct result_readers {
	struct module_file *file;
	ARRAY(struct direct_call) calls; /* sorted by target */
};

void result_readers_free(struct result_readers *readers);

/* False if the function is called directly, and no such caller is seen to use its result. */
bool is_result_read(struct result_readers *readers, struct module_file *file, uint64_t address);
