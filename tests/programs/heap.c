/* Each function allocates in one way. tests/test_heap.py has the figures. */
#define _GNU_SOURCE
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static void *volatile kept;
static volatile size_t too_much = SIZE_MAX / 2, none;

/* Keeps the compiler from leaving out an allocation, and from making a call a jump. */
static inline void *use(void *block)
{
	__asm__ volatile("" : "+r"(block) : : "memory");
	return block;
}

APART void *xmalloc(size_t size)
{
	void *block = malloc(size);

	if (!block)
		abort();
	return block;
}

/* Only its use shows that this is a wrapper. */
static inline __attribute__((always_inline)) void *grab(size_t size)
{
	return use(xmalloc(size));
}

APART void tidy(void)
{
	for (int i = 0; i < 100; i++)
		free(grab(24));
}

APART void leaky(int count)
{
	for (int i = 0; i < count; i++)
		kept = grab(1000);
}

APART void of_each_kind(void)
{
	void *blocks[] = { use(malloc(1)),        use(calloc(2, 5)),
		           use(calloc(10, 500)),  use(realloc(use(NULL), 100)),
		           use(memalign(64, 30)), use(aligned_alloc(256, 256)),
		           use(valloc(7)),        use(strdup(use("twelve bytes") + 1)),
		           use(malloc(none)),     NULL };

	if (posix_memalign(&blocks[9], 128, 40) != 0)
		abort();
	for (size_t i = 0; i < sizeof(blocks) / sizeof(*blocks); i++)
		free(use(blocks[i]));
}

APART void growing(void)
{
	void *block = use(malloc(16));

	block = use(realloc(block, 32));
	kept = use(reallocarray(block, 1 << 10, 1 << 10));
	free(kept);
}

APART void failing(void)
{
	kept = malloc(50);
	if (use(malloc(too_much)) || use(realloc(kept, too_much)) ||
	    use(reallocarray(kept, too_much + 1, 2)))
		abort();
}

APART void recursive(int depth)
{
	if (depth)
		recursive(depth - 1);
	else
		free(use(malloc(3)));
	use(NULL);
}

APART void on_fiber(void)
{
	free(use(malloc(9)));
	use(NULL);
}

static void run_fiber(void)
{
	static char stack[1 << 16];
	static ucontext_t home, fiber;

	getcontext(&fiber);
	fiber.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	fiber.uc_link = &home;
	makecontext(&fiber, on_fiber, 0);
	swapcontext(&home, &fiber);
}

enum {
	PASSED = 5000
};

static int channel[2];

APART void *producer(void *unused)
{
	for (int i = 0; i < PASSED; i++) {
		void *block = malloc(48);

		if (write(channel[1], &block, sizeof(block)) < 0)
			abort();
	}
	return unused;
}

/* The producers soon get again the addresses that this frees. */
static void consume(void)
{
	pthread_t threads[2];
	void *block;

	if (pipe(channel) < 0)
		abort();
	for (int i = 0; i < 2; i++)
		pthread_create(&threads[i], NULL, producer, NULL);
	for (int i = 0; i < 2 * PASSED && read(channel[0], &block, sizeof(block)) > 0; i++)
		free(block);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
}

APART void in_child(void)
{
	kept = use(malloc(77));
}

APART void before_fork(void)
{
	void *block = use(malloc(11));

	if (fork() == 0) {
		free(block);
		in_child();
		_exit(0);
	}
	wait(NULL);
	free(block);
}

int main(int argc, char **argv)
{
	tidy();
	leaky(argc > 1 ? atoi(argv[1]) : 3);
	of_each_kind();
	growing();
	recursive(100);
	recursive(2000);
	recursive(2);
	if (argc > 2) {
		failing();
		run_fiber();
		consume();
		before_fork();
	}
	return 0;
}
