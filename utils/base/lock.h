/*
 * Helpers for mutexes. A zeroed mutex is unlocked, so a struct that has one needs no constructor.
 */
#pragma once

#include <pthread.h>

/* Holds the mutex until the end of the scope. */
#define HOLD(mutex)                                                                                \
	__attribute__((cleanup(unlock_mutex_at), unused)) pthread_mutex_t *const held_ =           \
		lock_mutex(mutex)

static inline pthread_mutex_t *lock_mutex(pthread_mutex_t *mutex)
{
	pthread_mutex_lock(mutex);
	return mutex;
}

static inline void unlock_mutex_at(pthread_mutex_t *const *place)
{
	pthread_mutex_unlock(*place);
}

/*
 * Sets the flag only if it is clear, because a store would take its cache line from all other
 * threads.
 */
static inline void raise_flag(_Atomic _Bool *flag)
{
	if (!*flag)
		*flag = 1;
}
