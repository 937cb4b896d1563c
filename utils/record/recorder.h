/* The state of one recording, shared by the files of this folder. Commands use record.h. */
#pragma once

#include "base/units.h"
#include "plan/image.h"
#include "record/clock.h"
#include "record/events/events.h"
#include "record/nest.h"
#include "record/payload.h"
#include "record/record.h"
#include "record/service/service.h"
#include "record/shared_arena.h"

#define MAX_SLEEP (20 * MILLISECOND)
#define SNAPSHOT_SIGNAL SIGUSR2

enum {
	IDS_OF_THE_DEAD = 2 /* `foreign_ids` of a thread that had ended when it was looked for */
};

/* One address space. */
struct process {
	struct stack_space stacks;
	size_t task_count;
	uint64_t end_time;    /* if it is known: calls that were still open end then */
	uint32_t revision;    /* of its hooks: see struct repatch_state */
	uint64_t rehook_time; /* not before this */
};

struct task {
	struct nest nest; /* first, so that a nest leads back to its task */
	struct recorder *recorder;
	struct task_record record;
	struct ring_owner owner;
	struct process *process;
	struct image *image;
	struct kernel_queue *kernel_queue; /* NULL if the kernel tells nothing of it */
	struct counters counters;

	struct ring *ring;
	uint32_t ring_index;
	uint64_t tail;
	uint64_t next_name_check;
	uint64_t chunk_at_sweep, flush_time;
	struct allowance allowance;
	bool is_draining;
	bool is_dead;     /* or the recording has ended */
	bool awaits_ring; /* it was running before the recording, and has not claimed one itself */
	bool has_execed;  /* so the name that its tid has now is another program's */
};

static inline bool task_has_calls(const struct task *task)
{
	return task->nest.record_filter.writer.chunk ||
	       task->nest.record_filter.writer.header.sequence || stack_depth(task->nest.stack);
}

/* The calls that were open at a fork, until the child shows up. */
struct fork_snapshot {
	uint32_t token;
	size_t count;
	struct frame *frames;
};

/* A process that is between two images, and so has no ring and no mapping. */
struct pending_exec {
	pid_t pid, tid;
	bool is_seized;
};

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
	struct events events;
	struct repatch_state repatch_state;
	const struct target *target;  /* NULL unless it has attached */
	struct image *prepared_image; /* the target's, until its first ring comes */
	struct trace_writer *trace;
	int end_mark;               /* see mark_pending_end() */
	struct buffer runtime_path; /* as LD_PRELOAD can take it */

	ARRAY(struct task *) tasks;
	ARRAY(struct task *) by_ring;
	ARRAY(struct image *) images;
	ARRAY(struct fork_snapshot) forks;
	ARRAY(struct pending_exec) execs;
	struct map images_by_token; /* position, plus 1 */
	uint32_t claims_seen;
	size_t tasks_at_sweep;
	uint32_t last_task_id, last_stack_id;
	uint64_t next_sweep;
	uint64_t dropped_count; /* of events, under --flight */
	bool wants_snapshot;    /* set by the snapshot action and by tracery.h */
	bool has_busy_thread;   /* in the last round */
	bool is_attaching, was_suspended;
	bool needs_runtime_toggle; /* the program may turn tracing on and off */
	bool is_filtered, is_scribbled, is_out_of_memory;

	ARRAY(const char *) warnings;
	struct pool pool;
};

void recorder_tell(const struct recorder *recorder, const char *format, ...) PRINTF_LIKE(2);

/* Tells the user at the end, and the trace's readers. Says each thing once. */
void recorder_warn(struct recorder *recorder, const char *format, ...) PRINTF_LIKE(2);

/* Creates the trace, or refuses a program that has nothing to hook. */
void recorder_begin_trace(struct recorder *recorder, const struct image *first);

/* `descriptor` is a memory file to put it in, or -1. */
int recorder_open_arena(struct recorder *recorder, int descriptor);

/* The filter has changed, or now has work to do. */
void recorder_filter_anew(struct recorder *recorder);

/* One round of the main loop, and the sleep until there is more to do. */
void recorder_serve(struct recorder *recorder);
void recorder_sleep(struct recorder *recorder, uint64_t longest);

/* Stops the recorder until it is continued. The processes that still run do not wait for it. */
void recorder_suspend(struct recorder *recorder, int signal);

/* Whether this signal to the recorder asks for a snapshot, which the next round then takes. */
bool takes_as_snapshot(struct recorder *recorder, int signal);

/* The program does not get to run. The reason is in `error`. */
void recorder_refuse(struct recorder *recorder);
void recorder_raise_priority(const struct record_settings *settings);

/* The program runs on, unhooked. */
void recorder_stop(struct recorder *recorder);

/* The same, and the calls that are open end then. */
void end_recording_now(struct recorder *recorder, uint64_t now);

/* One of these two comes last. The second is for a recording that could not start. */
int recorder_conclude(struct recorder *recorder);
void recorder_abandon(struct recorder *recorder);

/* supervise.c */
int start_and_record(struct recorder *recorder);

/* adoption.c */
void adopt_new_rings(struct recorder *recorder);

/* For a thread that was running before the recording. NULL if there is no room. */
struct task *adopt_running_thread(struct recorder *recorder, const struct ring_owner *owner);
void announce_task(struct task *task);

/* tasks.c */
void sweep_tasks(struct recorder *recorder);
void refresh_name(struct task *task);
void release_ring(struct task *task);
void finish_task(struct recorder *recorder, size_t position);
void finish_tasks_without_open_calls(struct recorder *recorder);
void finish_all_tasks(struct recorder *recorder);

/* forks.c */
void snapshot_for_fork(struct task *task, uint32_t token);
void drop_fork_snapshot(struct recorder *recorder, uint32_t token);
void inherit_calls(struct task *task);

/* drain.c: takes in the events that are in the ring now, up to a time. */
void drain_task(struct task *task, uint64_t until);
void note_dropped_events(struct task *task, uint64_t count, uint64_t time);

/* warnings.c: what is known only at the end. */
void report_warnings(struct recorder *recorder);
void write_hook_cost(struct recorder *recorder);
void put_unmatched_in_recording(struct buffer *out, const struct recorder *recorder,
                                const struct trigger *trigger);

/* idle_modules.c */
void shrink_idle_modules(const struct recorder *recorder);

/* mailbox.c */
void answer_request(struct task *task);
void forget_exec(struct recorder *recorder, pid_t pid);
