/* What the recorder does for a program that runs for long. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "base/units.h"
#include "record/service/budget.h"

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
	size_t staying_count;
	uint32_t rounds_waited; /* by a thread, for the hooks to come back */

	int listener, client; /* for `live -p`; the client waits until its change is made */
	int caller;           /* has connected, and not yet sent its request */
	uint64_t next_listen, called_at;
	struct buffer reply, changes;

	struct budget budget;
	uint64_t snapshot_count;
};

/* attach.c. Records the process that the settings name, until it is told to stop. */
int attach_and_record(struct recorder *recorder);

/* repatch.c: keeps each process's hooks as the recording wants them. */
void update_hooks(struct recorder *recorder);
void repatch_note_load(struct task *task);

/* Takes all hooks out. The arena must be closed. */
void repatch_end(struct recorder *recorder);

/* Has the runtime leave all filtering to the recorder, and gives it the present rules. */
void repatch_take_over(struct recorder *recorder);

/* control.c: the recorder's end of control.h. False if another recorder has that name. */
bool control_listen(struct recorder *recorder, pid_t name);
void control_serve(struct recorder *recorder);
void control_answer(struct recorder *recorder);
void control_close(struct recorder *recorder);

/* control_apply.c: takes a struct control_request. Adds its warnings to the repatch state's reply.
 */
int apply_request(struct recorder *recorder, struct bytes message, struct error *error);

/* snapshot.c: makes the trace whole, with everything up to now. */
void take_snapshot(struct recorder *recorder);
