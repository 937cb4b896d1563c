/* Which parameters a function has, by DWARF. */
#pragma once

#include "symbols/die.h"
#include "symbols/value_type.h"

struct parameter_list {
	Dwarf_Die items[MAX_ARGUMENTS];
	unsigned count;
	bool has_more;
};

/*
 * In the order of the source. A copy of a function may list them in another, and omit some.
 * Those that the compiler adds to constructors and destructors exist only where they are listed.
 */
void parameters_of(Dwarf_Die *function, struct parameter_list *list);

/*
 * Unoptimised, clang does not list an unused parameter that is passed by invisible reference. The
 * mangled name has them all. Each gets an entry with no address; false if they cannot be told.
 */
bool restore_unlisted(const char *symbol, struct parameter_list *list);
