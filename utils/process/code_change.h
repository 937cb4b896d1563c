/*
 * Puts one module's hooks in, or takes them out, while its process runs. The change is based on the
 * plan that the runtime holds, so it can also undo what another recorder has left behind.
 */
#pragma once

#include "process/proc.h"
#include "protocol/plan.h"
#include "protocol/resident.h"

enum change_kind {
	CHANGE_INSTALL, /* the module has no patches yet */
	CHANGE_REVISE,
	CHANGE_REMOVE, /* all patches, the runtime's own too */
};

struct change_request {
	enum change_kind kind;
	bool disconnects_data_sites;
	/* May set a hooked function's rule, descent, FUNCTION_SUSPENDED and
	 * FUNCTION_ENDS_AT_CALLER, and clear `may_be_ordered`. */
	void (*revise)(void *context, struct plan_function *function);
	/*
	 * If it is set, it returns the plan that the caller has made for the module at an address,
	 * or NULL. Copying a large plan out of the process would take most of a change's time.
	 */
	const struct plan *(*find_plan)(void *context, uint64_t address);
	void *context;
};

struct patch_step {
	const struct plan_patch *patch;
	bool applies; /* false if the patch is undone */
	size_t at;    /* where its bytes are in `before` and `after` */
};

/* Code that is read and written in one piece. */
struct code_run {
	uint64_t address;
	size_t at, size; /* in `before` and `after` */
};

struct code_change {
	struct resident_module place;
	const struct plan *plan; /* the caller's, or else the copy */
	struct buffer plan_copy;
	struct buffer functions; /* a revised copy of the process's table */
	size_t revised_from, revised_to;
	bool disconnects_data_sites;
	bool *has_descended;               /* for each function: in this change */
	ARRAY(uint64_t) withdrawn_permits; /* their addresses */
	bool *is_going_in;                 /* for each group of patches */
	ARRAY(struct patch_step) steps;    /* by offset */
	ARRAY(struct code_run) runs;
	struct buffer before, after;
};

/*
 * Prepares the change without stopping any thread. Returns false if the module no longer matches
 * its plan.
 */
bool code_change_prepare(struct code_change *change, pid_t tid,
                         const struct change_request *request);
void code_change_free(struct code_change *change);

static inline bool code_change_is_empty(const struct code_change *change)
{
	return !change->steps.count && !change->disconnects_data_sites &&
	       change->revised_from >= change->revised_to;
}

enum {
	NO_SAFE_ADDRESS = 0
};

/* Returns where a thread that was going to continue at `address` must continue after the change. */
uint64_t code_change_redirect(const struct code_change *change, uint64_t address);

/*
 * All threads must be stopped for the following functions. `memory` is the process's /proc/PID/mem,
 * which can write to code.
 */
bool code_change_is_current(const struct code_change *change, pid_t tid);
bool code_change_apply(const struct code_change *change, int memory);
