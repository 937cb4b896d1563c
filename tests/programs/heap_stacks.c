/* A random walk through three kinds of frame. The size of each block spells the path to it. */
#include <alloca.h>
#include <stdlib.h>

#define APART __attribute__((noinline))
#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")

typedef void step(size_t path);
static step plain, variable, realigned;
static step *const volatile steps[] = { plain, variable, realigned };
static unsigned state = 1;

static inline __attribute__((always_inline)) unsigned below(unsigned limit)
{
	state = state * 1103515245 + 12345;
	return (state >> 16) % limit;
}

#define GO_ON(path)                                                                                \
	while (below(4)) {                                                                         \
		if ((path) < 1 << 12 && below(3)) {                                                \
			steps[below(3)](4 * (path));                                               \
		} else {                                                                           \
			void *block = malloc(path);                                                \
			USE(block);                                                                \
			free(block);                                                               \
		}                                                                                  \
	}

APART static void plain(size_t path)
{
	GO_ON(path + 1);
}

APART static void variable(size_t path)
{
	USE(alloca(16 + 16 * below(8)));
	GO_ON(path + 2);
}

APART static void realigned(size_t path)
{
	_Alignas(64) char aligned[64];

	USE(aligned);
	USE(alloca(16 + 16 * below(2)));
	GO_ON(path + 3);
}

int main(void)
{
	for (int i = 0; i < 100; i++)
		steps[below(3)](0);
	return 0;
}
