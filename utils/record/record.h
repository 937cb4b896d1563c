/* Runs a program, or attaches to one, and records it. */
#pragma once

#include <sys/resource.h>
#include <time.h>

#include "plan/planner.h"
#include "process/proc.h"
#include "protocol/arena.h"
#include "record/events.h"
#include "write/store.h"

/* What the hooks of a function record. */
enum hook_level {
	LEVEL_BY_USE, /* each function starts timed, and is ordered once it has proved hot and tiny
	               */
	LEVEL_TIMED,
	LEVEL_ORDERED,
	LEVEL_COUNTED,
};

struct record_settings {
	char **argv;
	pid_list pids;       /* to attach to */
	bool takes_children; /* of those, that run already */
	uint64_t duration;   /* or 0 */
	double budget;       /* the slowdown to stay within, as a share; or 0 */
	bool takes_risks;    /* with a seccomp filter that cannot be read */
	struct store_settings store;
	struct event_settings events;
	const char *runtime_path;
	struct plan_settings plan;
	unsigned level; /* an enum hook_level */
	uint32_t ring_size;
	uint32_t max_string;
	clockid_t clock;
	bool avoids_cycle_counter;
	bool follows_pointers;
	bool keeps_addresses; /* no address space randomisation */
	bool keeps_stdout;    /* the caller will print there afterwards */
	bool keeps_pid;       /* this process becomes the program, and another returns */
	bool discards_calls;
	bool names_jit_code; /* the program has the flags of jit/flags.h */
	int realtime_priority;
	uint64_t worker_count; /* threads that drain, with the main one; 0 follows the load */
	uint8_t signal_actions[MAX_SIGNAL + 1];

	/* Stored in the trace, as keys and values. */
	const char *const *facts;
	size_t fact_count;

	/* For what cannot wait until the end. */
	void (*tell)(const char *sentence);
};

struct record_result {
	bool has_ended;  /* the program */
	bool has_status; /* so `wait_status` is valid */
	bool has_usage;
	bool has_trace;
	pid_t pid;
	int wait_status;
	struct rusage usage;
	uint64_t elapsed;
	uint64_t call_count, thread_count, size;
	char hooked[1024];                   /* what was patched, in words; or "" */
	size_t counted_count, dropped_count; /* by the budget */
	uint64_t longest_stop;               /* of a thread, while the hooks were changed */
};

/* Fails if the program cannot be started, or has nothing to hook. It has then not run. */
int record_program(const struct record_settings *settings, struct record_result *result,
                   struct error *error);
