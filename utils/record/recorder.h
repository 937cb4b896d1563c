/*
 * The state of one recording, and its main loop. record_program() owns the state, and
 * the files of this folder share it. Commands use record.h.
 */
#pragma once

#include "base/units.h"
#include "plan/python_functions.h"
#include "record/edge_counts.h"
#include "record/record.h"
#include "record/service/control.h"
#include "record/service/joining.h"
#include "record/service/repatch.h"
#include "record/shared_arena.h"
#include "record/tasks.h"
#include "write/sample_writer.h"

#define MAX_SLEEP (20 * MILLISECOND)
#define SNAPSHOT_SIGNAL SIGUSR2

enum phase {
	PHASE_STARTING, /* it is not yet known whether there is anything to record */
	PHASE_RECORDING,
	PHASE_STOPPED, /* the program runs on, untraced */
	PHASE_REFUSED,
};

struct recorder {
	const struct record_settings *settings;
	struct record_result *result;
	struct error *error; /* why it was refused */
	enum phase phase;
	struct shared_arena arena;
	struct tick_clock clock;
	struct planner planner;
	struct python_functions python;
	struct diagnostics diagnostics;
	struct kernel kernel;
	struct sample_writer samples;
	struct jit *jit; /* see jit/jit.h */
	struct edge_counts edge_counts;
	struct consumer_shared consumers;
	struct task_table tasks;
	struct draining draining;
	struct control_server control;
	struct repatch_state repatch_state;
	struct attachment attachment;
	struct trace_writer *trace;
	int end_mark;               /* see mark_pending_end() */
	struct buffer runtime_path; /* as LD_PRELOAD can take it */

	bool has_busy_thread; /* in the last turn of the main loop */
	bool was_suspended;
	bool needs_runtime_toggle; /* the program may turn tracing on and off */
	bool is_filtered;
};

/* Whether the processes ran before the recording, which did not start them. */
static inline bool is_attached(const struct recorder *recorder)
{
	return recorder->settings->pids.count;
}

/* `descriptor` is a memory file to put it in, or -1. */
int recorder_open_arena(struct recorder *recorder, int descriptor);

/* One turn of the main loop. Then a sleep until there is more to do, or a round of the pool. */
void recorder_serve(struct recorder *recorder);
void recorder_sleep(struct recorder *recorder, uint64_t longest);

/* Stops the recorder until it is continued. The processes that still run do not wait for it. */
void recorder_suspend(struct recorder *recorder, int signal);

/* Whether this signal to the recorder asks for a snapshot, which the next turn then takes. */
bool takes_as_snapshot(struct recorder *recorder, int signal);

void recorder_raise_priority(const struct record_settings *settings);

/* The program runs on, unhooked. */
void recorder_stop(struct recorder *recorder);

/* Like recorder_stop(), and the calls that are open end then. */
void end_recording_now(struct recorder *recorder, uint64_t now);

/* A recording ends with one of these. recorder_abandon() is for one that could not start. */
int recorder_conclude(struct recorder *recorder);
void recorder_abandon(struct recorder *recorder);
