// A fault handler leaves by siglongjmp, abandoning its own frames and the interrupted ones.
// calls: readable=200 load=200 on_fault=100 leaf=100
#include "case.h"
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>

static sigjmp_buf recover;

TRACED void on_fault(int signo)
{
	leaf(signo);
	siglongjmp(recover, 1);
}

TRACED int load(const volatile int *address)
{
	return *address * 1000 + 1;
}

TRACED int readable(const int *address)
{
	if (sigsetjmp(recover, 1))
		return 0;
	return load(address) != 0;
}

int main(void)
{
	int good = 0, count = 0;
	int *bad = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	signal(SIGSEGV, on_fault);
	for (int i = 0; i < 200; i++)
		count += readable(i % 2 ? &good : bad);
	printf("%d readable\n", count);
}
