// main returns while two threads are blocked and two are still making traced calls.
// flags: -pthread
// calls: worker=4 leaf=4000
#include "case.h"
#include <pthread.h>

static pthread_barrier_t ready;

TRACED void spin(void)
{
	for (volatile int i = 0; i < 2000; i++)
		continue;
}

TRACED void *worker(void *busy)
{
	churn(1000);
	pthread_barrier_wait(&ready);
	while (busy)
		spin();
	pause();
	return NULL;
}

int main(void)
{
	pthread_barrier_init(&ready, NULL, 5);
	for (int i = 0; i < 4; i++) {
		pthread_t thread;
		CHECK(pthread_create(&thread, NULL, worker, i % 2 ? "busy" : NULL) == 0);
	}
	pthread_barrier_wait(&ready);
	puts("leaving them running");
}
