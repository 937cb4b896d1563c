/*
 * stall HOW MICROSECONDS [TIMES [FEATURES]]: among a million tiny calls, something takes that long.
 * HOW is spin, sleep or library for a call of tiny(), and caller-spin or caller-sleep for its
 * caller. With `i` the thread is idle just before, with `t` other threads are busy, and with `s`
 * the recorder is stopped meanwhile.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>

#define TRACED __attribute__((noipa))
#define INLINE static inline __attribute__((always_inline))

enum {
	MAX_LETTERS = 1 << 20,
	SET_SIZE = 1 << 17,
};

static long recorder, microseconds, rounds_per_ms, letters_per_s;
static char how;
static wchar_t text[MAX_LETTERS + 1],
	set[SET_SIZE + 1]; /* each letter is sought in all of the set */
static volatile int is_done;

INLINE void spin(long rounds)
{
	for (volatile long i = 0; i < rounds; i++)
		continue;
}

/* With no library call, which would have a hook. */
INLINE void call_kernel(long number, long first, long second)
{
#ifdef __x86_64__
	__asm__ volatile("syscall"
	                 : "+a"(number)
	                 : "D"(first), "S"(second)
	                 : "rcx", "r11", "memory");
#else
	register long x8 __asm__("x8") = number, x0 __asm__("x0") = first,
			 x1 __asm__("x1") = second;
	__asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1) : "memory");
#endif
}

INLINE void sleep_unseen(void)
{
	struct timespec length = { microseconds / 1000000, microseconds % 1000000 * 1000 };

	while (length.tv_sec || length.tv_nsec) {
		struct timespec rest = { 0, 0 };

		call_kernel(SYS_nanosleep, (long)&length, (long)&rest);
		length = rest;
	}
}

TRACED long tiny(int is_slow)
{
	if (how == 'l')
		return 1 + wcscspn(is_slow ? text : text + MAX_LETTERS, set);
	if (is_slow && how == 'p')
		spin(rounds_per_ms * microseconds / 1000);
	if (is_slow && how == 'e')
		sleep_unseen();
	return 0;
}

TRACED void other(void)
{
	__asm__ volatile("");
}

INLINE void make_calls(long count)
{
	while (count--) {
		tiny(0);
		other();
	}
}

/* It must not be hooked, or it would wait for room in the ring too. */
static void continue_recorder(int unused)
{
	call_kernel(SYS_kill, recorder, SIGCONT);
}

TRACED void caller(const char *way, const char *features)
{
	make_calls(50000);
	if (strchr(features, 'i'))
		usleep(50000);
	/* The ring may be too full for the calls that follow. */
	if (strchr(features, 's')) {
		signal(SIGALRM, continue_recorder);
		alarm(1);
		kill(recorder, SIGSTOP);
	}

	const int is_spinning = !strcmp(way, "caller-spin"),
		  is_sleeping = !strcmp(way, "caller-sleep");
	make_calls(1700);
	if (is_spinning)
		spin(rounds_per_ms * microseconds / 1000);
	else if (is_sleeping)
		sleep_unseen();
	else
		tiny(1);
	make_calls(1700);
	if (strchr(features, 's'))
		continue_recorder(0);
}

TRACED void *keep_busy(void *unused)
{
	while (!is_done)
		other();
	return unused;
}

INLINE long cpu_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* By the quickest of some tries, so that a stall is never much too short. */
INLINE void measure_pace(void)
{
	enum {
		ROUNDS = 1 << 20,
		LETTERS = 64,
	};

	wmemset(set, 'b', SET_SIZE);
	wmemset(text, 'a', LETTERS);
	for (int i = 0; i < 5; i++) {
		long start = cpu_time();
		spin(ROUNDS);

		long middle = cpu_time();
		is_done = wcscspn(text, set) != LETTERS;

		long rounds = ROUNDS * 1000000L / (middle - start + 1);
		long letters = LETTERS * 1000000000L / (cpu_time() - middle + 1);
		rounds_per_ms = rounds > rounds_per_ms ? rounds : rounds_per_ms;
		letters_per_s = letters > letters_per_s ? letters : letters_per_s;
	}
	wmemset(text, 'a', letters_per_s * microseconds / 1000000 % MAX_LETTERS);
}

int main(int argc, char **argv)
{
	const char *features = argc > 4 ? argv[4] : "";
	int thread_count = strchr(features, 't') ? 2 : 0;
	pthread_t threads[2];

	how = !strcmp(argv[1], "library") ? 'l' : !strcmp(argv[1], "spin") ? 'p' : 'e';
	recorder = getppid();
	microseconds = atol(argv[2]);
	measure_pace();
	make_calls(300000);
	for (int i = 0; i < thread_count; i++)
		pthread_create(&threads[i], NULL, keep_busy, NULL);
	for (int times = argc > 3 ? atoi(argv[3]) : 1; times--;)
		caller(argv[1], features);
	is_done = 1;
	for (int i = 0; i < thread_count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
