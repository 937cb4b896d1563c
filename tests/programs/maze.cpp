// maze SEED ROUNDS together|in-turn: a tree of calls that depends only on its arguments, with
// recursion, tail calls, longjmp, exceptions and threads.
#include <pthread.h>
#include <setjmp.h>
#include <stdint.h>
#include <stdlib.h>

#define TRACED extern "C" __attribute__((noinline))
#define HELPER static inline __attribute__((always_inline, no_instrument_function))

enum {
	ROOM_COUNT = 8,
	DEEPEST = 6,
	THREAD_COUNT = 2
};

extern int (*const rooms[ROOM_COUNT])(int, int);
static __thread uint32_t state;
static __thread jmp_buf *landing;
static __thread int catchers;
static int rounds;

HELPER int pick(int count)
{
	state = state * 1664525 + 1013904223;
	return (int)(state >> 16) % count;
}

HELPER int walk(int depth)
{
	int room = pick(ROOM_COUNT);

	return depth < DEEPEST ? rooms[room](pick(10), depth + 1) : 0;
}

TRACED int leaf(int key, int)
{
	return key + pick(3);
}

TRACED int pair(int key, int depth)
{
	int first = walk(depth);

	return first + walk(depth) + key;
}

TRACED int triple(int key, int depth)
{
	for (int i = 0; i < 3; i++)
		key += walk(depth);
	return key;
}

TRACED int tail(int, int depth)
{
	walk(depth);
	return walk(depth);
}

TRACED int library(int key, int depth)
{
	return (int)strtol("7", NULL, 10) + walk(depth) + key;
}

TRACED int jumper(int, int depth)
{
	jmp_buf here, *outer = landing;
	int outer_catchers = catchers;

	landing = &here;
	catchers = 0;
	if (!setjmp(here))
		walk(depth);
	landing = outer;
	catchers = outer_catchers;
	return walk(depth) + 1;
}

TRACED int catcher(int, int depth)
{
	jmp_buf *outer = landing;

	landing = NULL;
	catchers++;
	try {
		walk(depth);
	} catch (int) {
	}
	catchers--;
	landing = outer;
	return walk(depth) + 1;
}

TRACED int escape(int key, int depth)
{
	if (landing)
		longjmp(*landing, 1);
	if (catchers)
		throw key;
	return walk(depth) + 1;
}

int (*const rooms[ROOM_COUNT])(int, int) = { leaf,    pair,   triple,  tail,
	                                     library, jumper, catcher, escape };

TRACED void *explore(void *seed)
{
	state = (uint32_t)(uintptr_t)seed;
	for (int i = 0; i < rounds; i++)
		walk(0);
	return NULL;
}

int main(int, char **argv)
{
	uintptr_t seed = strtoul(argv[1], NULL, 10);
	bool together = argv[3][0] == 't';
	pthread_t threads[THREAD_COUNT];

	rounds = (int)strtol(argv[2], NULL, 10);
	explore((void *)seed);
	for (int i = 0; i < THREAD_COUNT; i++) {
		pthread_create(&threads[i], NULL, explore, (void *)(seed * 31 + i));
		if (!together)
			pthread_join(threads[i], NULL);
	}
	for (int i = 0; together && i < THREAD_COUNT; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
