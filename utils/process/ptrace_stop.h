/* Stopping another process's threads with ptrace, in such a way that they notice nothing. */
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
	int signal;          /* that it was about to get, or 0 */
	bool is_suspended;   /* by SIGSTOP or the like */
	struct buffer stack; /* from the stack pointer up, once copy_stack_of() has run */
	struct partial_io partial_io;
	uint64_t finisher; /* as in struct resident_header */
};

typedef ARRAY(struct stopped_thread) stopped_list;

/*
 * All stopping is done in a job of this, which gets a thread of its own. Its exit lets go of what
 * could not be stopped. Meanwhile the caller reaps the threads that die, since an exec would wait
 * for that, and the job's next seizure for the exec. False if there is no thread to be had.
 */
bool run_as_tracer(void *(*job)(void *context), void *context, const pid_list *pids);

/* Waits for as long as it takes. */
enum outcome stop_thread(struct stopped_thread *thread, pid_t tid, uint64_t finisher);
void resume_thread(struct stopped_thread *thread);

/*
 * Stops all threads of the processes. One that sleeps in the kernel, as the parent of a vfork does,
 * makes it give up. The job must then end.
 */
enum outcome stop_all(stopped_list *threads, const pid_list *pids, uint64_t finisher);

/* Call it whatever the outcome was. Leaves the list empty. */
void resume_all(stopped_list *threads);

void copy_stack_of(struct stopped_thread *thread, const struct mappings *mappings);
