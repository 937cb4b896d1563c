/* The arguments and the result of a function that no option spells out. */
#pragma once

#include "plan/values/call_spec.h"
#include "plan/values/passing.h"
#include "symbols/debug_types.h"

struct prototype {
	struct placed_value arguments[MAX_ARGUMENTS];
	unsigned count;
	struct placed_value result;
	bool has_more_arguments;
	bool lacks_argument, lacks_result; /* it has one, but where is not known */
	bool may_drop_result;              /* an optimiser may have, if no caller reads it */
};

/* What prototypes are made of, and what is remembered between them. */
struct prototype_store {
	struct type_store types;
	struct passing_cache passings;
	struct string_map known_functions, known_formats;
};

/* From DWARF. `symbol` is the name of the code at `address`. False if it is not described. */
bool described_prototype(struct prototype_store *store, const struct debug_info *info,
                         const char *symbol, uint64_t address, bool is_weak,
                         struct prototype *prototype);

/* From the built-in list of library functions. */
bool known_prototype(struct prototype_store *store, const char *symbol,
                     struct prototype *prototype);
