#include "process/ptrace_stop.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "base/map.h"
#include "base/units.h"

#define PATIENCE_WITH_SLEEPERS (10 * MILLISECOND)
#define REAPING_INTERVAL (20 * MILLISECOND)

enum {
	MAX_STACK_COPIED = 256 << 10,
	RESTART_UNLESS_HANDLED = 514, /* the kernel's ERESTARTNOHAND */
	POLL_MICROSECONDS = 20,
	POLLS_PER_CHECK = 16,
};

static enum outcome seize(pid_t tid)
{
	if (ptrace(PTRACE_SEIZE, tid, NULL, PTRACE_O_TRACESYSGOOD) == 0)
		return OUTCOME_DONE;
	return errno == EPERM && is_living(tid) ? OUTCOME_REFUSED : OUTCOME_GONE;
}

/*
 * After a stop, the kernel restarts most system calls. epoll_wait and a few others would fail with
 * EINTR instead, so this makes them restart too.
 */
static void undo_interruption(struct stopped_thread *thread)
{
	long number = interrupted_syscall(&thread->regs);

	if (number < 0 || number == SYS_close || syscall_result(&thread->regs) != -EINTR)
		return;
	set_syscall_result(&thread->regs, -RESTART_UNLESS_HANDLED);
	set_registers(thread->tid, &thread->regs);
}

/* The end of a whole process is left for its parent's wait, which may be the recorder's. */
static void reap_dead_threads(pid_t pid)
{
	pid_list tids = { 0 };

	list_threads(&tids, pid);
	FOR_EACH(tid, &tids) {
		siginfo_t info = { 0 };

		waitid(P_PID, (id_t)*tid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL);
		if (*tid != pid && info.si_pid && info.si_code != CLD_TRAPPED)
			waitpid(*tid, NULL, WNOHANG | __WALL);
	}
	free(tids.items);
}

struct tracer {
	void *(*job)(void *context);
	void *context;
	int has_ended; /* an eventfd, since a timed join would follow the wall clock */
};

static void *run_tracer(void *argument)
{
	const struct tracer *tracer = argument;

	tracer->job(tracer->context);
	eventfd_write(tracer->has_ended, 1);
	return NULL;
}

bool run_as_tracer(void *(*job)(void *context), void *context, const pid_list *pids)
{
	AUTO_CLOSE int has_ended = eventfd(0, EFD_CLOEXEC);
	struct tracer tracer = { job, context, has_ended };
	pthread_t thread;

	if (has_ended < 0 || pthread_create(&thread, NULL, run_tracer, &tracer) != 0)
		return false;
	while (!is_readable(has_ended, REAPING_INTERVAL / MILLISECOND))
		FOR_EACH(pid, pids)
			reap_dead_threads(*pid);
	pthread_join(thread, NULL);
	return true;
}

/* Polls, since the end of a main thread is not reported while others live. */
static enum outcome await_stop(struct stopped_thread *thread, uint64_t deadline_for_sleepers)
{
	siginfo_t info = { 0 };

	for (unsigned polls = 1; !info.si_pid; polls++) {
		if (waitid(P_PID, (id_t)thread->tid, &info,
		           WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) < 0)
			return OUTCOME_GONE;
		if (info.si_pid)
			break;
		if (polls % POLLS_PER_CHECK == 0) {
			if (!is_living(thread->tid))
				return OUTCOME_GONE;
			if (monotonic_time() > deadline_for_sleepers &&
			    thread_state(thread->tid) == 'D')
				return OUTCOME_BUSY;
			/* An exec may have discarded the first interrupt. */
			ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL);
		}
		usleep(POLL_MICROSECONDS);
	}
	if (info.si_code != CLD_TRAPPED || !get_registers(thread->tid, &thread->regs))
		return OUTCOME_GONE;

	bool is_event = info.si_status >> 8 == PTRACE_EVENT_STOP;
	thread->signal = is_event ? 0 : info.si_status;
	thread->is_suspended = is_event && (info.si_status & 0xff) != SIGTRAP;
	if (!thread->is_suspended)
		undo_interruption(thread);
	if (!thread->is_suspended && !thread->signal)
		thread->partial_io = partial_io_find(thread->tid, &thread->regs, thread->finisher);
	return OUTCOME_DONE;
}

enum outcome stop_thread(struct stopped_thread *thread, pid_t tid, uint64_t finisher)
{
	enum outcome outcome = seize(tid);

	*thread = (struct stopped_thread){ .tid = tid, .finisher = finisher };
	if (outcome != OUTCOME_DONE)
		return outcome;
	ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
	return await_stop(thread, UINT64_MAX);
}

void resume_thread(struct stopped_thread *thread)
{
	partial_io_resume(thread->tid, &thread->partial_io, thread->finisher);
	ptrace(PTRACE_DETACH, thread->tid, NULL, (long)thread->signal);
	buffer_free(&thread->stack);
}

/* Seizing does not stop a thread, so all are seized before the first is interrupted. */
static enum outcome stop_newcomers(stopped_list *threads, const pid_list *tids, struct map *seen,
                                   uint64_t finisher)
{
	enum outcome outcome = OUTCOME_DONE;
	size_t first = threads->count, kept = first;

	if (!ARRAY_RESERVE(threads, first + tids->count))
		return OUTCOME_BUSY;
	FOR_EACH(tid, tids) {
		enum outcome seizure = map_get(seen, (uint64_t)*tid) ? OUTCOME_GONE : seize(*tid);

		if (seizure == OUTCOME_DONE)
			threads->items[threads->count++] =
				(struct stopped_thread){ .tid = *tid, .finisher = finisher };
		if (seizure == OUTCOME_REFUSED)
			outcome = seizure;
		if (!map_set(seen, (uint64_t)*tid, 1))
			outcome = OUTCOME_BUSY;
	}
	for (size_t i = first; i < threads->count; i++)
		ptrace(PTRACE_INTERRUPT, threads->items[i].tid, NULL, NULL);

	uint64_t deadline = monotonic_time() + PATIENCE_WITH_SLEEPERS;
	for (size_t i = first; i < threads->count; i++) {
		enum outcome stop = await_stop(&threads->items[i], deadline);

		if (stop == OUTCOME_DONE)
			threads->items[kept++] = threads->items[i];
		else if (stop == OUTCOME_BUSY)
			outcome = stop;
	}
	threads->count = kept;
	return outcome;
}

enum outcome stop_all(stopped_list *threads, const pid_list *pids, uint64_t finisher)
{
	enum outcome outcome = OUTCOME_DONE;
	pid_list tids = { 0 };
	struct map seen = { 0 };

	FOR_EACH(thread, threads)
		outcome = map_set(&seen, (uint64_t)thread->tid, 1) ? outcome : OUTCOME_BUSY;
	/* A thread may start another until it has stopped. */
	for (size_t known = SIZE_MAX; outcome == OUTCOME_DONE && known != seen.count;) {
		known = seen.count;
		tids.count = 0;
		FOR_EACH(pid, pids)
			list_threads(&tids, *pid);
		outcome = stop_newcomers(threads, &tids, &seen, finisher);
	}
	free(tids.items);
	map_free(&seen);
	return outcome == OUTCOME_DONE && !threads->count ? OUTCOME_GONE : outcome;
}

void resume_all(stopped_list *threads)
{
	FOR_EACH(thread, threads)
		resume_thread(thread);
	free(threads->items);
	*threads = (stopped_list){ 0 };
}

void copy_stack_of(struct stopped_thread *thread, const struct mappings *mappings)
{
	uint64_t sp = stack_pointer_of(&thread->regs);
	const struct mapping *mapping = mapping_at(mappings, sp);

	append_memory(&thread->stack, thread->tid, sp,
	              mapping ? MIN(mapping->end - sp, MAX_STACK_COPIED) : MAX_STACK_COPIED);
}
