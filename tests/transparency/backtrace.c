// backtrace() names the true callers, and they return normally afterwards.
// flags: -rdynamic
// calls: outer=3 middle=3 show_stack=3
#include "case.h"
#include <dlfcn.h>
#include <execinfo.h>

TRACED void show_stack(void)
{
	void *frames[16];
	int count = backtrace(frames, 16);
	for (int i = 0; i < count && i < 4; i++) {
		Dl_info info;
		printf("%s ", dladdr(frames[i], &info) && info.dli_sname ? info.dli_sname : "?");
	}
	printf("of %d\n", count);
}

TRACED void middle(void)
{
	show_stack();
	BARRIER();
}

TRACED void outer(void)
{
	middle();
	BARRIER();
}

int main(void)
{
	for (int i = 0; i < 3; i++)
		outer();
}
