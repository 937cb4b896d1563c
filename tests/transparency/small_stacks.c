// Threads get the smallest stack allowed and use a good part of it: a tracer has little room for
// its frames or for static thread-local storage.
// flags: -pthread -Wl,-z,now
// calls: worker=4 fill=4 leaf=400000
#include "case.h"
#include <limits.h>
#include <pthread.h>

TRACED unsigned fill(void)
{
	volatile unsigned char buffer[6144];
	for (size_t i = 0; i < sizeof buffer; i++)
		buffer[i] = i;
	return churn(100000) + buffer[77];
}

TRACED void *worker(void *sum)
{
	*(unsigned *)sum += fill();
	return NULL;
}

int main(void)
{
	unsigned sum = 0;
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	CHECK(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);
	for (int i = 0; i < 4; i++) {
		pthread_t thread;
		CHECK(pthread_create(&thread, &attributes, worker, &sum) == 0);
		pthread_join(thread, NULL);
	}
	printf("%u\n", sum);
}
