#include "base/parallel.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

#include "base/buffer.h"

enum {
	MAX_CGROUP_FILE = 64 << 10
};

struct team {
	bool (*run)(void *context, unsigned worker, size_t job);
	void *context;
	size_t count;
	atomic_size_t next_job;
	atomic_uint next_worker;
	atomic_bool failed;
	cpu_set_t cpus;
};

static unsigned cores;

static void count_cores(void)
{
	cpu_set_t allowed;

	cores = sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? (unsigned)CPU_COUNT(&allowed)
	                                                             : MAX_WORKERS;
}

static unsigned allowed_cores(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, count_cores);
	return cores;
}

unsigned worker_count(void)
{
	return MIN(allowed_cores(), MAX_WORKERS);
}

/* cpu.max holds a quota and its period. The quota is "max" if there is none. */
static uint64_t cpus_in_quota(const char *group)
{
	AUTO_BUFFER struct buffer path = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };
	char *rest;

	buffer_printf(&path, "/sys/fs/cgroup%s/cpu.max", group);
	buffer_read_file(&text, buffer_text(&path), MAX_CGROUP_FILE);

	uint64_t quota = strtoull(buffer_text(&text), &rest, 10), period = strtoull(rest, NULL, 10);
	return quota && period ? (quota - 1) / period + 1 : UINT64_MAX;
}

/* The line that starts with "0::" names the group under cgroup v2. Its ancestors' quotas hold too.
 */
unsigned usable_cpus(void)
{
	AUTO_BUFFER struct buffer groups = { 0 };
	uint64_t cpus = allowed_cores();

	buffer_read_file(&groups, "/proc/self/cgroup", MAX_CGROUP_FILE);

	char *rest = (char *)buffer_text(&groups);
	for (char *line; (line = strsep(&rest, "\n"));) {
		for (char *end = strchr(line, '\0'); end && starts_with(line, "0::/");
		     end = strrchr(line, '/')) {
			*end = '\0';

			uint64_t quota = cpus_in_quota(line + strlen("0::"));
			cpus = MIN(cpus, quota);
		}
	}
	return (unsigned)cpus;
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

/* It has started on another core than its parent's, and may now move. */
static void *join_team(void *argument)
{
	struct team *team = argument;

	sched_setaffinity(0, sizeof(team->cpus), &team->cpus);
	return work(team);
}

bool run_in_parallel(size_t count, bool (*run)(void *context, unsigned worker, size_t job),
                     void *context)
{
	struct team team = { .run = run, .context = context, .count = count };
	pthread_t threads[MAX_WORKERS];
	size_t started = 0;

	sched_getaffinity(0, sizeof(team.cpus), &team.cpus);
	while (started + 1 < MIN(worker_count(), count) &&
	       start_errand(&threads[started], join_team, &team))
		started++;
	work(&team);
	while (started > 0)
		pthread_join(threads[--started], NULL);
	return !team.failed;
}

bool start_thread(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *argument),
                  void *argument)
{
	sigset_t all, before;

	/* A fault in a thread that blocks its signal would pass by the handler. */
	sigfillset(&all);
	sigdelset(&all, SIGSEGV);
	sigdelset(&all, SIGBUS);
	pthread_sigmask(SIG_BLOCK, &all, &before);

	bool has_started = pthread_create(thread, attributes, run, argument) == 0;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return has_started;
}

bool start_errand(pthread_t *thread, void *(*run)(void *argument), void *argument)
{
	pthread_attr_t attributes;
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

	bool has_started = start_thread(thread, &attributes, run, argument);
	pthread_attr_destroy(&attributes);
	return has_started;
}
