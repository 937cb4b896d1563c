// dlopen and dlsym look at their return address to find the calling object, whose run path and
// place in the search order decide the result.
// flags: -Wl,--enable-new-dtags,-rpath,$ORIGIN
// plugins: 1
// calls: find_next=1 find_plugin=1
#include "case.h"

#ifdef PLUGIN
int answer = 42;
#else
#include <dlfcn.h>

TRACED void find_next(void)
{
	int (*next)(const char *) = dlsym(RTLD_NEXT, "atoi");
	printf("next atoi: %d\n", next ? next("17") : -1);
}

TRACED void find_plugin(void)
{
	void *library = dlopen("plugin1.so", RTLD_NOW);
	printf("by run path: %d\n", library ? *(int *)dlsym(library, "answer") : -1);
}

int main(void)
{
	find_next();
	find_plugin();
}
#endif
