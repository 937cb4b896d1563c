/* Work that divides among the cores. */
#pragma once

#include <pthread.h>

#include "base/common.h"

enum {
	MAX_WORKERS = 16
};

/* How many cores this process may use, up to MAX_WORKERS. */
unsigned worker_count(void);

/*
 * Calls run() for jobs 0 to count - 1, which are started in order. `worker` is below
 * worker_count(), and no two calls with the same one overlap. Stops handing out jobs, and returns
 * false, once one does.
 */
bool run_in_parallel(size_t count, bool (*run)(void *context, unsigned worker, size_t job),
                     void *context);

/* For a short errand beside the caller's work, on another core. It takes none of the signals. */
bool start_errand(pthread_t *thread, void *(*run)(void *argument), void *argument);
