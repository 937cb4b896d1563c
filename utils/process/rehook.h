/* Changing the hooks of a running process: its threads stop, are moved out of harm's way, and go
 * on. */
#pragma once

#include "process/code_change.h"
#include "process/ptrace_stop.h"

struct rehook {
	pid_list pids; /* those that share the memory */
	uint64_t resident;
	uint64_t seal; /* of the recording that they must belong to */
	struct change_request change;
	bool has_new_repatch_state; /* so the sites must settle anew, even if no plan changes */
	bool deactivates; /* also waits until no thread is in the runtime, and then turns that off
	                   */

	/* Called, if it is set, just before the change. False makes the outcome OUTCOME_BUSY. */
	bool (*approve)(void *context, stopped_list *threads, const struct resident_header *header);

	size_t skipped_modules; /* their code is no longer what their plan says */
	uint64_t longest_stop;
};

/* For a descendant, or for a caller that no signal can reach. */
enum outcome rehook(struct rehook *job);
