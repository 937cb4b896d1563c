/* Where DWARF says that a parameter is when its function begins. */
#pragma once

#include "plan/values/call_spec.h"
#include "symbols/debug_info.h"

enum location_kind {
	LOCATION_NONE,   /* optimised away, or beyond words */
	LOCATION_COPY,   /* only its copy in the function's own frame is described */
	LOCATION_FIXED,  /* one place for the whole function, which may hold only after the prologue
	                  */
	LOCATION_LISTED, /* given for the first instruction */
};

/* For the last two, fills in where `value` is. `size` is that of the parameter's type. */
enum location_kind locate_at_entry(Dwarf_Die *function, Dwarf_Die *parameter, uint64_t entry,
                                   uint64_t size, struct placed_value *value);

enum storage {
	STORAGE_UNKNOWN,
	STORAGE_IN_FRAME,
	STORAGE_BEHIND_POINTER,
};

/* Where a variable lies, at any time. The last `own_pointers` on the way to it do not count. */
enum storage storage_of(Dwarf_Die *variable, unsigned own_pointers);
