/*
 * usage: locks CASE. A holder lets go only some time after its waiter has begun to wait, as the
 * mutex's own word tells, so the true answers hold on a busy machine too.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER, quiet = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t nested = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct {
	long count;
	pthread_mutex_t mutex;
	pthread_cond_t filled;
} queue;

static pthread_t start(void *(*function)(void *), pthread_mutex_t *mutex)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, function, mutex) != 0)
		abort();
	return thread;
}

static void await_waiter(pthread_mutex_t *mutex, int milliseconds)
{
	while (__atomic_load_n(&mutex->__data.__lock, __ATOMIC_RELAXED) != 2)
		usleep(1000);
	usleep(milliseconds * 1000);
}

static void *deposit(void *mutex)
{
	pthread_mutex_lock(mutex);
	pthread_mutex_unlock(mutex);
	return NULL;
}

static void hinder(pthread_mutex_t *mutex, int milliseconds)
{
	pthread_t waiter = start(deposit, mutex);

	await_waiter(mutex, milliseconds);
	pthread_mutex_unlock(mutex);
	pthread_join(waiter, NULL);
}

static void audit(pthread_mutex_t *mutex)
{
	pthread_mutex_lock(mutex);
	hinder(mutex, 150);
}

static void glance(pthread_mutex_t *mutex)
{
	pthread_mutex_lock(mutex);
	hinder(mutex, 10);
}

static void contended(void)
{
	for (int i = 0; i < 1000; i++)
		deposit(&quiet);
	audit(&ledger);
	glance(&ledger);
	glance(&ledger);
	glance(&queue.mutex);
}

static void recursive(void)
{
	pthread_mutex_lock(&nested);
	deposit(&nested);
	hinder(&nested, 10);
}

static void *give_up(void *mutex)
{
	struct timespec soon;

	for (int i = 0; i < 3; i++)
		pthread_mutex_trylock(mutex);
	clock_gettime(CLOCK_MONOTONIC, &soon);
	soon.tv_sec += (soon.tv_nsec + 200000000) / 1000000000;
	soon.tv_nsec = (soon.tv_nsec + 200000000) % 1000000000;
	pthread_mutex_clocklock(mutex, CLOCK_MONOTONIC, &soon);
	pthread_mutex_timedlock(mutex, &(struct timespec){ 1, 0 });
	return NULL;
}

static void failing(void)
{
	pthread_mutex_trylock(&ledger);
	pthread_join(start(give_up, &ledger), NULL);
	pthread_mutex_unlock(&ledger);
}

static void condition(void)
{
	pthread_mutex_lock(&queue.mutex);
	pthread_cond_timedwait(&queue.filled, &queue.mutex, &(struct timespec){ 1, 0 });
	queue.mutex.__data.__lock = 1; /* the wait leaves it marked as if it had a waiter */
	hinder(&queue.mutex, 10);
}

/* The child's copy is another mutex, and is free while the parent holds its own. */
static void forking(void)
{
	pthread_mutex_lock(&ledger);
	if (fork() == 0) {
		pthread_mutex_unlock(&ledger);
		deposit(&ledger);
		glance(&ledger);
		exit(0);
	}
	wait(NULL);
	pthread_mutex_unlock(&ledger);
}

static void stuck(void)
{
	pthread_mutex_lock(&ledger);
	start(deposit, &ledger);
	await_waiter(&ledger, 20);
}

static void many(size_t count)
{
	pthread_mutex_t *mutexes = calloc(count, sizeof(*mutexes));

	deposit(&ledger);
	for (size_t i = 0; i < count; i++)
		deposit(&mutexes[i]);
	glance(&ledger);
	free(mutexes);
}

int main(int argc, char **argv)
{
	if (strcmp(argv[1], "contended") == 0)
		contended();
	if (strcmp(argv[1], "recursive") == 0)
		recursive();
	if (strcmp(argv[1], "failing") == 0)
		failing();
	if (strcmp(argv[1], "condition") == 0)
		condition();
	if (strcmp(argv[1], "forking") == 0)
		forking();
	if (strcmp(argv[1], "stuck") == 0)
		stuck();
	if (strcmp(argv[1], "many") == 0)
		many(strtoul(argv[argc - 1], NULL, 10));
	return 0;
}
