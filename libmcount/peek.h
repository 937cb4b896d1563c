/* Reading memory that the program only claims to have. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Copies up to the first unreadable page, and returns how many bytes that was. Never faults. */
size_t read_untrusted(void *to, uintptr_t from, size_t size);
