/* Many small allocations that are freed together. A zeroed pool is empty. */
#pragma once

#include <stdarg.h>

#include "base/common.h"

struct pool {
	struct pool_block *newest;
	size_t left;
};

void pool_free(struct pool *pool);

/*
 * pool_alloc() returns zeroed memory. All the allocating functions return NULL when memory runs
 * out.
 */
void *pool_alloc(struct pool *pool, size_t size);
void *pool_copy(struct pool *pool, const void *data, size_t size);
char *pool_string(struct pool *pool, const char *text);
char *pool_printf(struct pool *pool, const char *format, ...) PRINTF_LIKE(2);
char *pool_vprintf(struct pool *pool, const char *format, va_list arguments);
