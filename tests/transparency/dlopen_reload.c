// Two libraries of the same shape are loaded and unloaded in turn, so that one address belongs to
// different functions at different times.
// plugins: 2
// calls: use=6 first=30 other=60
// skip: patchable dynamic (-P . selects the functions of the executable only)
#include "case.h"

#ifdef PLUGIN
#if PLUGIN == 1
#define NAME first
#else
#define NAME other
#endif

TRACED unsigned NAME(unsigned x)
{
	BARRIER();
	return x * 1000003u + PLUGIN;
}
#else
#include <dlfcn.h>

TRACED unsigned use(const char *path, const char *name, int count)
{
	void *library = dlopen(path, RTLD_NOW);
	CHECK(library);
	unsigned x = 1, (*function)(unsigned) = dlsym(library, name);
	for (int i = 0; i < count; i++)
		x = function(x);
	dlclose(library);
	CHECK(dlopen(path, RTLD_NOW | RTLD_NOLOAD) == NULL);
	return x;
}

int main(void)
{
	for (int i = 0; i < 3; i++) {
		printf("%u\n", use("./plugin1.so", "first", 10));
		printf("%u\n", use("./plugin2.so", "other", 20));
	}
}
#endif
