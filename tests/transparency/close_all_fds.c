// Every descriptor above 2 is closed and the low numbers are reused for a file of the program's own.
// The tracer must neither lose calls nor write into that file.
// flags: -pthread
// calls: worker=1 leaf=200100
#include "case.h"
#include <pthread.h>

TRACED void *worker(void *result)
{
	*(unsigned *)result = churn(100000);
	return NULL;
}

int main(void)
{
	unsigned result, sum = churn(100);
	for (int fd = 3; fd < 65536; fd++)
		close(fd);
	int file = fileno(tmpfile());
	for (int fd = file + 1; fd < 64; fd++)
		CHECK(dup2(file, fd) == fd);

	pthread_t thread;
	CHECK(pthread_create(&thread, NULL, worker, &result) == 0);
	pthread_join(thread, NULL);
	sum += result + churn(100000);
	printf("descriptor %d holds %ld bytes, %u\n", file, (long)lseek(file, 0, SEEK_END), sum);
}
