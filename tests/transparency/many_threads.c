// 2000 short-lived threads, eight at a time: stacks and thread-local storage are reused constantly.
// flags: -pthread
// calls: worker=2000 leaf=10000
#include "case.h"
#include <pthread.h>

TRACED void *worker(void *result)
{
	*(unsigned *)result = churn(5);
	return NULL;
}

int main(void)
{
	unsigned sum = 0;
	for (int batch = 0; batch < 250; batch++) {
		pthread_t threads[8];
		unsigned results[8];
		for (int i = 0; i < 8; i++)
			CHECK(pthread_create(&threads[i], NULL, worker, &results[i]) == 0);
		for (int i = 0; i < 8; i++) {
			pthread_join(threads[i], NULL);
			sum += results[i];
		}
	}
	printf("%u\n", sum);
}
