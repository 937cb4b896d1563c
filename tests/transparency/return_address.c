// A function reads its own return address, as allocation trackers and loggers do.
// flags: -rdynamic
// calls: who_called=2 left=1 right=1
#include "case.h"
#include <dlfcn.h>

TRACED const char *who_called(void)
{
	Dl_info info;
	return dladdr(__builtin_return_address(0), &info) && info.dli_sname ? info.dli_sname : "?";
}

TRACED void left(void)
{
	printf("left sees %s\n", who_called());
}

TRACED void right(void)
{
	printf("right sees %s\n", who_called());
}

int main(void)
{
	left();
	right();
}
