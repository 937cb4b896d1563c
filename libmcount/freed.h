/* Telling memory that glibc's malloc has taken back, by the links that it writes there. */
#pragma once

#include "system.h"

/* `first` is the word at `address`. Memory that was merged with a neighbour has no link of its own.
 */
bool is_freed(uintptr_t address, uintptr_t first);
