// Threads are cancelled at any instruction, and their cleanup handlers still run.
// flags: -pthread -Wl,-z,now
// calls: worker=100 cleanup=100
#include "case.h"
#include <pthread.h>
#include <semaphore.h>

static sem_t started;
static int cleanups;

TRACED void cleanup(void *argument)
{
	cleanups += argument == &started;
}

TRACED void *worker(void *argument)
{
	pthread_cleanup_push(cleanup, argument);
	sem_post(&started);
	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
	for (const char *volatile text = "abc";;)
		churn(strlen(text));
	pthread_cleanup_pop(0);
}

int main(void)
{
	sem_init(&started, 0, 0);
	for (int i = 0; i < 100; i++) {
		pthread_t thread;
		void *result;
		pthread_create(&thread, NULL, worker, &started);
		sem_wait(&started);
		usleep(i);
		pthread_cancel(thread);
		pthread_join(thread, &result);
		CHECK(result == PTHREAD_CANCELED);
	}
	printf("%d\n", cleanups);
}
