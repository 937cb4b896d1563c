/*
 * A recorded trace, which open.h opens for reading. Threads may share it; the calls are read
 * through cursor.h.
 */
#pragma once

#include <stdatomic.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/error.h"
#include "format/records.h"
#include "read/run_info.h"

struct trace;

struct trace_file {
	const char *name;
	int descriptor;
};

struct chunk {
	struct block_header header;
	const uint8_t *body; /* NULL unless it is in memory, and in no file */
	uint64_t offset;
	uint32_t file;
	atomic_bool is_damaged; /* found out only when it is read */
};

/* Consecutive chunks of one task. */
struct chunk_range {
	uint32_t task;
	uint32_t first_chunk, end_chunk;
};

struct trace_task {
	struct task_record record;
	bool has_ended;
	ARRAY(struct former_name) former_names; /* by time */
	ARRAY(struct chunk) chunks;             /* by sequence number */
	uint64_t call_count, size;
	ARRAY(struct chunk) digests;      /* by the sequence number of their first chunk */
	ARRAY(struct chunk) wait_blocks;  /* see stored_waits.h */
	ARRAY(struct chunk) stack_blocks; /* by sequence number; see jit/stacks.h */
	ARRAY(struct chunk) heap_blocks;  /* see heap_events.h */

	/* See off_cpu.h. */
	ARRAY(struct chunk) off_cpu_blocks;
	ARRAY(struct off_cpu_period) off_cpu_periods;
	/* The sum of the periods before each one, and last the sum of all. */
	ARRAY(struct off_cpu_time) off_cpu_sums;
};

static inline const char *task_name_at(const struct trace_task *task, uint64_t time)
{
	size_t position = PARTITION_POINT(former, &task->former_names, former->until <= time);

	return position < task->former_names.count ? task->former_names.items[position].name
	                                           : task->record.name;
}

typedef ARRAY(struct trace_module) trace_module_list;
typedef ARRAY(struct trace_function) trace_function_list;
typedef ARRAY(struct trace_image) trace_image_list;
typedef ARRAY(struct trace_task) trace_task_list;
typedef ARRAY(struct trace_file) trace_file_list;
typedef ARRAY(struct unhooked_function) unhooked_list;

/* What readers must know about the format in which a trace is stored. */
struct format_traits {
	const char *info_file;      /* whoever may read this file may read the trace */
	bool keeps_summaries;       /* analyses may store their results in the directory */
	bool has_digests;           /* its chunks can be read through digest/digest.h */
	bool zero_means_unknown;    /* a call's duration of 0 means that it is not known */
	bool keeps_namesakes_apart; /* a call of an overload does not count as recursion */
};

/* How a trace is stored, and in what state it was found. */
struct trace_storage {
	const struct format_traits *format;
	const trace_file_list *files; /* those that hold blocks: none in a trace of uftrace */
	const char *symbol_directory; /* as given to trace_open() */
	unsigned version;             /* of our format; 0 for any other */
	bool is_complete, is_being_recorded;
	bool has_late_symbols; /* some names or sources were found only when it was opened */
};

/* What stands for time in a trace of weighed_trace.h. Its counts of calls mean nothing. */
struct weight {
	const char *name, *title;
	bool is_bytes; /* or else a count */
};

/* From the start of the first call to the end of the last. */
struct trace_times {
	uint64_t first, last;
};

struct call_counts {
	uint64_t all;
	uint64_t untimed; /* a call that is untimed at only one end counts half */
};

void trace_close(struct trace *trace);

PURE const char *trace_path(const struct trace *trace);
PURE struct trace_storage trace_storage(const struct trace *trace);
PURE const struct weight *trace_weight(const struct trace *trace); /* NULL for time */
PURE struct trace_times trace_times(const struct trace *trace);
PURE struct call_counts trace_counts(const struct trace *trace);
PURE const struct run_info *trace_run(const struct trace *trace);

/* The tables last as long as the trace, so a loop over events should look them up once. */
PURE const trace_module_list *trace_modules(const struct trace *trace);
PURE const trace_function_list *trace_functions(const struct trace *trace);
PURE const trace_image_list *trace_images(const struct trace *trace);
PURE const trace_task_list *trace_tasks(const struct trace *trace); /* in order of their start */

/* The functions that could not be hooked at all, or else those that were unhooked in mid-run. */
PURE const unhooked_list *trace_unhooked(const struct trace *trace, bool in_mid_run);

static inline const struct trace_function *trace_function(const struct trace *trace, uint32_t id)
{
	return &trace_functions(trace)->items[id];
}

static inline const struct trace_task *trace_task(const struct trace *trace, size_t index)
{
	return &trace_tasks(trace)->items[index];
}

/* "" if the trace does not say. */
const char *trace_info(const struct trace *trace, const char *key);

/* NULL if it is unknown. */
const struct trace_image *trace_image_of(const struct trace *trace, const struct trace_task *task);

/* The file name, or "[unknown]". */
const char *trace_module_name(const struct trace *trace, uint32_t function);

/* The function's address in that task's memory at that time. */
uint64_t trace_function_address(const struct trace *trace, const struct trace_task *task,
                                uint32_t function, uint64_t time);

/* The set of the kinds of all the trace's functions. */
kind_set trace_kinds(const struct trace *trace);

/* The size in bytes of the chunks of all tasks. */
uint64_t trace_calls_size(const struct trace *trace);

/* Checks the bodies of all chunks, unless there are so many that it would take long. */
void trace_verify(struct trace *trace);

typedef void (*loss_listener)(void *context, const char *sentence);

/*
 * Reports everything that is missing from the trace, one sentence at a time. Call it after reading.
 */
void trace_report_losses(const struct trace *trace, loss_listener tell, void *context);

/* Keeps trace_report_losses() from repeating the warnings that the recorder has just printed. */
void trace_forget_warnings(struct trace *trace);

/* "from 1.5 to 2.5, from ...": the stretches that were not dropped. */
void put_coverage(struct buffer *text, const struct trace *trace);

/* The first dropped stretch that touches this time range, or NULL. */
const struct dropped_stretch *trace_dropped_within(const struct trace *trace, uint64_t from,
                                                   uint64_t to);
