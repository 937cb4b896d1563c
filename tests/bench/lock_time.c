/*
 * Preloaded into the recorder, this adds up the CPU time that its threads spend with no mutex held.
 * The main thread holds the pool's mutex whenever it works alone, so the rest of the process's time
 * is serial or under a lock. That includes its start and its end.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static _Atomic long free_time;
static __thread long free_since; /* 0 before the thread's first mutex */
static __thread int held_count;

static long cpu_time(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000L + time.tv_nsec;
}

static void note_taken(void)
{
	if (held_count++ == 0 && free_since)
		free_time += cpu_time(CLOCK_THREAD_CPUTIME_ID) - free_since;
}

static void note_released(void)
{
	if (--held_count == 0)
		free_since = cpu_time(CLOCK_THREAD_CPUTIME_ID);
}

int pthread_mutex_lock(pthread_mutex_t *mutex)
{
	static int (*_Atomic lock)(pthread_mutex_t *);

	if (!lock)
		lock = dlsym(RTLD_NEXT, "pthread_mutex_lock");

	int result = lock(mutex);
	note_taken();
	return result;
}

int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
	static int (*_Atomic unlock)(pthread_mutex_t *);

	if (!unlock)
		unlock = dlsym(RTLD_NEXT, "pthread_mutex_unlock");
	note_released();
	return unlock(mutex);
}

/* dlsym() may find an old version of this function, so a timed wait stands in for it. */
int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
	note_released();
	pthread_cond_timedwait(condition, mutex, &(struct timespec){ .tv_sec = INT32_MAX });
	note_taken();
	return 0;
}

__attribute__((constructor)) static void spare_the_program(void)
{
	unsetenv("LD_PRELOAD");
}

__attribute__((destructor)) static void print_times(void)
{
	fprintf(stderr, "recorder: %ld ns, %ld ns with no lock\n",
	        cpu_time(CLOCK_PROCESS_CPUTIME_ID), (long)free_time);
}
