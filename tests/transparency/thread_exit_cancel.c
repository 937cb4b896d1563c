// pthread_exit and pthread_cancel unwind traced frames and run the cleanup handler of each.
// flags: -pthread -fexceptions
// calls: worker=10 descend=30 cleanup=30 leaf=30
#include "case.h"
#include <pthread.h>

static unsigned sum;

TRACED void cleanup(void *depth)
{
	sum = leaf(sum + *(int *)depth);
}

TRACED void descend(int depth, void *result)
{
	pthread_cleanup_push(cleanup, &depth);
	if (depth > 1)
		descend(depth - 1, result);
	else if (result)
		pthread_exit(result);
	while (depth == 1)
		pause(); // the only cancellation point
	pthread_cleanup_pop(0);
}

TRACED void *worker(void *result)
{
	descend(3, result);
	return NULL;
}

int main(void)
{
	for (int i = 0; i < 10; i++) {
		pthread_t thread;
		void *result;
		CHECK(pthread_create(&thread, NULL, worker, i % 2 ? "exited" : NULL) == 0);
		if (i % 2 == 0)
			pthread_cancel(thread);
		pthread_join(thread, &result);
		printf("%s %u\n", result == PTHREAD_CANCELED ? "cancelled" : (char *)result, sum);
	}
}
