// The program replaces malloc with an instrumented one that keeps statistics. The C library uses it;
// the tracer's hooks must not.
// flags: -fno-builtin
// calls: malloc=600 leaf=100000
#include "case.h"

static _Alignas(16) char arena[64 << 20];
static size_t used, requests;

TRACED void *carve(size_t size)
{
	size_t *header = (size_t *)(arena + __atomic_fetch_add(&used, (size + 31) & ~15ul,
	                                                       __ATOMIC_RELAXED));
	CHECK(used <= sizeof arena);
	requests++;
	header[1] = size;
	return header + 2;
}

TRACED void *malloc(size_t size)
{
	return carve(size);
}
TRACED void *calloc(size_t count, size_t size)
{
	return carve(count * size);
}
TRACED void free(void *block)
{
	(void)block;
}

TRACED void *realloc(void *block, size_t size)
{
	size_t old = block ? ((size_t *)block)[-1] : 0;
	void *moved = carve(size);
	return old ? memcpy(moved, block, old < size ? old : size) : moved;
}

int main(void)
{
	size_t before = requests;
	for (int i = 0; i < 500; i++)
		free(malloc(i + 1));
	for (int i = 0; i < 100; i++)
		free(strdup("from inside the C library"));
	unsigned sum = churn(100000);

	char line[64]; // stdio would allocate a buffer
	int length = snprintf(line, sizeof line, "%zu requests, %u\n", requests - before, sum);
	return write(1, line, length) != length;
}
