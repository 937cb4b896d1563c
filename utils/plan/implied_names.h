/* Names that no symbol gives to a function, but that the code which takes its address implies. */
#pragma once

#include "plan/module_file.h"

/*
 * Names main() in a stripped program. Gives each version that an IFUNC may choose the name of that
 * IFUNC, as an alias if it has a name of its own. Returns false when memory runs out.
 */
bool add_implied_names(struct module_file *file);
