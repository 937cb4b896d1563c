/* Running jobs on all cores. */
#pragma once

#include <pthread.h>

#include "base/common.h"

enum {
	MAX_WORKERS = 16
};

/* How many CPUs this process can keep busy, by its affinity and by the quota of its cgroup. */
unsigned usable_cpus(void);

/* How many cores this process may use, up to MAX_WORKERS. */
unsigned worker_count(void);

/*
 * Calls run() for jobs 0 to count - 1, which are started in order. `worker` is below
 * worker_count(), and two calls with the same `worker` never overlap. As soon as a call of run()
 * returns false, no more jobs are started and the result is false.
 */
bool run_in_parallel(size_t count, bool (*run)(void *context, unsigned worker, size_t job),
                     void *context);

/* The thread takes no signal but for its own faults. `attributes` may be NULL. */
bool start_thread(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *argument),
                  void *argument);

/* Starts a thread for a short errand beside the caller's work, on another core. */
bool start_errand(pthread_t *thread, void *(*run)(void *argument), void *argument);
