/*
 * Preloaded into the recorder, this adds up the CPU time that its threads spend with no mutex held.
 * The main thread holds the pool's mutex whenever it works alone, so the rest of the process's time
 * is serial or under a lock. That includes its start and its end. The thread that makes digests is
 * left out: it gets only idle time, and nothing ever waits for it.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static _Atomic long free_time;
static _Atomic long idle_time;
static clockid_t idle_clock;
static __thread long free_since; /* 0 before the thread's first mutex */
static __thread int held_count;

static long cpu_time(clockid_t clock)
{
	struct timespec time = { 0 };

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000L + time.tv_nsec;
}

static void note_taken(void)
{
	if (held_count++ == 0 && free_since && sched_getscheduler(0) != SCHED_IDLE)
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

static void note_idle_end(void *unused)
{
	idle_time = cpu_time(CLOCK_THREAD_CPUTIME_ID);
}

/* Only the thread that makes digests calls this. It may or may not end before the process does. */
int sched_setscheduler(pid_t pid, int policy, const struct sched_param *parameters)
{
	static pthread_key_t key;

	pthread_getcpuclockid(pthread_self(), &idle_clock);
	pthread_key_create(&key, note_idle_end);
	pthread_setspecific(key, &key);
	return (int)syscall(SYS_sched_setscheduler, pid, policy, parameters);
}

__attribute__((constructor)) static void spare_the_program(void)
{
	unsetenv("LD_PRELOAD");
}

__attribute__((destructor)) static void print_times(void)
{
	if (idle_clock && !idle_time)
		idle_time = cpu_time(idle_clock);
	fprintf(stderr, "recorder: %ld ns, %ld ns with no lock\n",
	        cpu_time(CLOCK_PROCESS_CPUTIME_ID) - idle_time, (long)free_time);
}
