/*
 * The functions that `record --locks` records, each with its mutex, its result and its call site.
 */
#pragma once

#include "base/common.h"

/*
 * A key in the trace's info. Its value is one of the two words below. It is absent if the trace was
 * recorded without --locks.
 */
#define LOCKS_FACT "locks"
#define ALL_LOCKS "all"
#define FILTERED_LOCKS "filtered"

/* The name of the type of the argument that is the mutex. */
#define MUTEX_TYPE "mutex"

enum lock_action {
	LOCK_TAKE,
	LOCK_TRY,
	LOCK_RELEASE,
	LOCK_SUSPEND, /* releases the mutex, and has locked it again when it returns */
};

static const struct lock_function {
	const char *name;
	enum lock_action action;
	unsigned mutex_argument; /* from 1 */
} lock_functions[] = {
	{ "pthread_mutex_lock", LOCK_TAKE, 1 },
	{ "pthread_mutex_timedlock", LOCK_TAKE, 1 },
	{ "pthread_mutex_clocklock", LOCK_TAKE, 1 },
	{ "pthread_mutex_trylock", LOCK_TRY, 1 },
	{ "pthread_mutex_unlock", LOCK_RELEASE, 1 },
	{ "pthread_cond_wait", LOCK_SUSPEND, 2 },
	{ "pthread_cond_timedwait", LOCK_SUSPEND, 2 },
	{ "pthread_cond_clockwait", LOCK_SUSPEND, 2 },
};

/* Returns NULL if the name is not that of a lock function. glibc's aliases are recognised. */
static inline const struct lock_function *lock_function_named(const char *name)
{
	name += starts_with(name, "__GI_") ? strlen("__GI_") : 0;
	name += strspn(name, "_");
	for (size_t i = 0; i < COUNT_OF(lock_functions); i++)
		if (equals(name, lock_functions[i].name))
			return &lock_functions[i];
	return NULL;
}
