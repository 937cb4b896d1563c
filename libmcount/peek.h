/*
 * Reading memory that the program only claims to have. In general the kernel must do the copying,
 * since another thread may unmap a page at any moment. Where nothing can, it is enough to ask the
 * kernel whether the page is there, which takes a sixth of the time.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* For a program that has only just begun, and so has one thread. */
void peek_start_alone(void);

/* Another task runs in this memory from now on. */
void peek_expect_threads(void);

/* Copies up to the first unreadable page, and returns how many bytes that was. Never faults. */
size_t read_untrusted(void *to, uintptr_t from, size_t size);
