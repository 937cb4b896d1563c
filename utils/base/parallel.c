#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

struct team {
	bool (*run)(void *context, unsigned worker, size_t job);
	void *context;
	size_t count;
	atomic_size_t next_job;
	atomic_uint next_worker;
	atomic_bool failed;
};

static unsigned cores;

static void count_cores(void)
{
	cpu_set_t allowed;

	cores = sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? (unsigned)CPU_COUNT(&allowed)
	                                                             : MAX_WORKERS;
}

unsigned worker_count(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, count_cores);
	return MIN(cores, MAX_WORKERS);
}

static void *work(void *argument)
{
	struct team *team = argument;
	unsigned worker = team->next_worker++;

	for (size_t job; !team->failed && (job = team->next_job++) < team->count;)
		if (!team->run(team->context, worker, job))
			team->failed = true;
	return NULL;
}

bool run_in_parallel(size_t count, bool (*run)(void *context, unsigned worker, size_t job),
                     void *context)
{
	struct team team = { .run = run, .context = context, .count = count };
	pthread_t threads[MAX_WORKERS];
	size_t started = 0;

	while (started + 1 < MIN(worker_count(), count) &&
	       pthread_create(&threads[started], NULL, work, &team) == 0)
		started++;
	work(&team);
	while (started > 0)
		pthread_join(threads[--started], NULL);
	return !team.failed;
}
