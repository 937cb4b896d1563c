#include "base/capstone.h"

#include <dlfcn.h>
#include <pthread.h>

#define LOOK_UP(name) is_loaded = is_loaded && (functions.name = dlsym(library, "cs_" #name));

static struct capstone functions;
static bool is_loaded;

static void load_library(void)
{
	void *library = dlopen(CAPSTONE_LIBRARY, RTLD_LAZY);

	is_loaded = library != NULL;
	CAPSTONE_FUNCTIONS(LOOK_UP)
}

const struct capstone *load_capstone(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load_library);
	return is_loaded ? &functions : NULL;
}
