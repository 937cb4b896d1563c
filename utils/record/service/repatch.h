/* Keeps each process's hooks as the recording wants them. The recorder owns this state. */
#pragma once

#include "base/units.h"
#include "record/service/budget.h"
#include "record/service/descent.h"

/* A process that lives, or tracing that stays off, for less than this is not worth a stop. */
#define WORTH_A_STOP (10 * MILLISECOND)

struct recorder;
struct task;

struct repatch_state {
	uint32_t revision;       /* grows whenever the processes' hooks must change */
	uint32_t rules_revision; /* the last one that came with new rules */
	bool are_hooks_out, has_ended;
	bool was_refused; /* a process could not be stopped, since the last revision */
	uint64_t off_since, end_time;
	uint64_t hooks_out_since, next_choice; /* of the functions that stay hooked meanwhile */
	uint64_t longest_change; /* of one process, in which the recorder drains no ring */
	size_t staying_count;
	uint32_t rounds_waited; /* by a thread, for the hooks to come back */

	struct budget budget;
	struct descents descents;
	uint64_t snapshot_count;
};

/* Returns whether all processes now have the present revision. */
bool update_hooks(struct recorder *recorder, uint64_t now);
void repatch_note_load(struct task *task);

/* Takes all hooks out. The arena must be closed. */
void repatch_end(struct recorder *recorder);

/* Has the runtime leave all filtering to the recorder, and gives it the present rules. */
void repatch_take_over(struct recorder *recorder);
