#include "base/parallel.h"

#include <sched.h>
#include <signal.h>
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

bool start_errand(pthread_t *thread, void *(*run)(void *argument), void *argument)
{
	pthread_attr_t attributes;
	sigset_t all, before;
	cpu_set_t others;

	pthread_attr_init(&attributes);
	/*
	 * In a virtual machine the kernel often runs a new thread on its parent's core, ahead of
	 * the parent.
	 */
	if (sched_getaffinity(0, sizeof(others), &others) == 0 && CPU_COUNT(&others) > 1) {
		CPU_CLR((unsigned)sched_getcpu(), &others);
		pthread_attr_setaffinity_np(&attributes, sizeof(others), &others);
	}

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);

	bool has_started = pthread_create(thread, &attributes, run, argument) == 0;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_attr_destroy(&attributes);
	return has_started;
}
