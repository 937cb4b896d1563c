// `return dlopen(...)` is a jump, so dlopen finds the run path from its caller's return address.
// flags: -Wl,--enable-new-dtags,-rpath,$ORIGIN
// plugins: 1
// calls: open_plugin=1 load=1 find=2 leaf=1
#include "case.h"

#ifdef PLUGIN
int answer = 42;
#else
#include <dlfcn.h>

TRACED void *load(const char *name)
{
	return dlopen(name, RTLD_NOW);
}

TRACED void *open_plugin(void)
{
	return load("plugin1.so");
}

TRACED void *find(void *library, const char *name)
{
	return dlsym(library, name);
}

int main(void)
{
	void *library = open_plugin();
	CHECK(library && find(RTLD_NEXT, "atoi"));
	printf("%u\n", leaf(*(int *)find(library, "answer")));
}
#endif
