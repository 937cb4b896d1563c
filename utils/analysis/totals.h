/* The calls of a view, added up by function, module, file or thread. Events are left out. */
#pragma once

#include "analysis/request.h"
#include "analysis/spread.h"
#include "analysis/statistics.h"
#include "analysis/waits.h"

enum percentile {
	P50,
	P90,
	P99,
	PERCENTILE_COUNT,
};

/*
 * Each member is 0 unless the request asked for it. All but the percentiles count only outermost
 * calls.
 */
struct total_details {
	uint64_t percentiles[PERCENTILE_COUNT]; /* of the calls' total times */
	struct waited waits;
	uint64_t outermost_calls;
	/* Their total times; under with_waits, minus the time pre-empted. */
	struct time_stats outermost;
	cpu_set_t cpus;
};

struct total_row {
	const char *name;              /* only a function's name is already escaped for printing */
	uint32_t function;             /* one of the group; 0 in a thread's row */
	const struct trace_task *task; /* the thread's last task; NULL in a function's row */
	uint64_t size;                 /* of a function's code; 0 in any other row */
	struct statistics statistics;
	int32_t parent_tid;         /* of a thread */
	struct off_cpu_time asleep; /* of a thread: its linux:schedule calls */
	struct total_details details;
	uint64_t run_time; /* of all outermost calls of the view, and the same in every row */
	/* What its self time is a share of, so that idle threads do not count. 0 for a wait. */
	uint64_t working_time;
	uint64_t unhooked_at; /* if not 0, calls from then on are missing */
	uint64_t counted_at; /* if not 0, calls from then on are in its count, but were not timed */
	bool is_sampled;     /* its self time rests on samples: see unrecorded.h */
	bool is_uncounted;   /* it is JIT code, which has times from samples and no calls */
	bool is_library;     /* the row of all the unrecorded calls into one library */
	struct spread spreads[2]; /* in a merged trace: of its total time, and of its self time */
};

typedef ARRAY(struct total_row) total_list;

/*
 * Threads are listed in order of their start. A thread's self time is its total minus the time
 * blocked.
 */
int total_by(struct view *view, const struct analysis_request *request, total_list *rows,
             struct error *error);
