/* Stops another process's threads with ptrace, in such a way that they notice nothing. */
#pragma once

#include "process/partial_io.h"
#include "process/registers.h"

enum outcome {
	OUTCOME_DONE,
	OUTCOME_BUSY, /* nothing was done; it may work later */
	OUTCOME_GONE,
	OUTCOME_REFUSED,
};

struct stopped_thread {
	pid_t tid;
	struct user_regs_struct regs;
	int signal;          /* the signal that it was about to get, or 0 */
	bool is_suspended;   /* by SIGSTOP or the like */
	struct buffer stack; /* from the stack pointer up, once copy_stack_of() has run */
	struct partial_io partial_io;
	uint64_t finisher; /* as in struct resident_header */
};

typedef ARRAY(struct stopped_thread) stopped_list;

/*
 * Runs a job in a new thread. All ptrace stops are made in such a job, because the exit of its
 * thread detaches from any tracee that could not be stopped.
 *
 * Meanwhile the calling thread reaps the tracees that die. Otherwise an exec would wait for them to
 * be reaped, and the job's next PTRACE_SEIZE would wait for the exec. Returns false if no thread
 * can be started.
 */
bool run_as_tracer(void *(*job)(void *context), void *context, const pid_list *pids);

/* Stops one thread, with no timeout. */
enum outcome stop_thread(struct stopped_thread *thread, pid_t tid, uint64_t finisher);
void resume_thread(struct stopped_thread *thread);

/*
 * Stops all threads of the processes, besides those in the list. Gives up if a thread sleeps in the
 * kernel, as the parent of a vfork does; the job of run_as_tracer() must then end.
 */
enum outcome stop_all(stopped_list *threads, const pid_list *pids, uint64_t finisher);

/* Call this whatever the outcome of stop_all() was. It leaves the list empty. */
void resume_all(stopped_list *threads);

void copy_stack_of(struct stopped_thread *thread, const struct mappings *mappings);
