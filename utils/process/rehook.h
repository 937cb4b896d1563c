/*
 * Changes the hooks of a running process. Its threads are stopped, moved out of the code that
 * changes, and resumed.
 */
#pragma once

#include "process/code_change.h"
#include "process/ptrace_stop.h"

struct rehook {
	pid_list pids; /* the processes that share the memory */
	uint64_t resident;
	uint64_t seal; /* identifies the recording that they must belong to */
	struct change_request change;
	/* The sites must choose their hooks again, even if no plan changes. */
	bool has_new_repatch_state;
	/* Also wait until no thread is in the runtime, and then turn the runtime off. */
	bool deactivates;

	/* Called, if it is set, just before the change. False makes the outcome OUTCOME_BUSY. */
	bool (*approve)(void *context, stopped_list *threads, const struct resident_header *header);

	/*
	 * A thread that the caller has stopped in a job of run_as_tracer(), or NULL. Only one
	 * attempt is then made, and this is cleared once it has resumed the thread.
	 */
	const struct stopped_thread *held;

	size_t skipped_modules; /* modules whose code no longer matches their plan */
	uint64_t longest_stop;
};

/*
 * Makes the change from this process. Use it only on a descendant, or where no signal can kill the
 * caller.
 */
enum outcome rehook(struct rehook *job);
