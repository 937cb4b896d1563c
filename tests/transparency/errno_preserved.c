// errno survives entry to and return from traced functions and library calls, including the very
// first call of a thread and the calls on which the tracer switches buffers.
// flags: -pthread
// calls: exchange=200000 worker=2
#include "case.h"
#include <errno.h>
#include <pthread.h>

TRACED int exchange(int next)
{
	int found = errno;
	errno = next;
	return found;
}

TRACED void *worker(void *name)
{
	int initial = errno, damaged = 0;
	for (int i = 0; i < 100000; i++) {
		errno = 1000 + i;
		damaged += exchange(-i) != 1000 + i;
		damaged += errno != -i;
	}
	CHECK(close(-1) == -1 && errno == EBADF);
	printf("%s: started at %d, damaged %d times\n", (char *)name, initial, damaged);
	return NULL;
}

int main(void)
{
	pthread_t thread;
	worker("main");
	CHECK(pthread_create(&thread, NULL, worker, "thread") == 0);
	pthread_join(thread, NULL);
}
