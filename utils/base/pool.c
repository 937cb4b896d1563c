#include "base/pool.h"

#include <stdio.h>

enum {
	BLOCK_SIZE = 16 << 10,
	ALIGNMENT = 8
};

struct pool_block {
	struct pool_block *older;
	char data[];
};

void pool_free(struct pool *pool)
{
	while (pool->newest) {
		struct pool_block *block = pool->newest;

		pool->newest = block->older;
		free(block);
	}
	pool->left = 0;
}

void *pool_alloc(struct pool *pool, size_t size)
{
	size = (size + ALIGNMENT - 1) & -(size_t)ALIGNMENT;
	if (size > pool->left || !pool->newest) {
		size_t capacity = MAX(size, BLOCK_SIZE);
		struct pool_block *block = calloc(1, sizeof(*block) + capacity);

		if (!block)
			return NULL;
		block->older = pool->newest;
		*pool = (struct pool){ block, capacity };
	}
	pool->left -= size;
	return pool->newest->data + pool->left;
}

void *pool_copy(struct pool *pool, const void *data, size_t size)
{
	void *copy = pool_alloc(pool, size);

	return copy && size ? memcpy(copy, data, size) : copy;
}

char *pool_string(struct pool *pool, const char *text)
{
	return pool_copy(pool, text, strlen(text) + 1);
}

char *pool_vprintf(struct pool *pool, const char *format, va_list arguments)
{
	char *text;

	if (vasprintf(&text, format, arguments) < 0)
		return NULL;

	char *copy = pool_string(pool, text);

	free(text);
	return copy;
}

char *pool_printf(struct pool *pool, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	char *text = pool_vprintf(pool, format, arguments);
	va_end(arguments);
	return text;
}
