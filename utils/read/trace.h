/*
 * A recorded trace, which open.h opens for reading. Threads may share it; the calls are read
 * through cursor.h.
 */
#pragma once

#include <stdatomic.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/error.h"
#include "base/map.h"
#include "base/pool.h"
#include "format/records.h"
#include "read/run_info.h"

struct trace_file {
	const char *name;
	int descriptor;
};

struct chunk {
	struct block_header header;
	uint64_t offset;
	uint32_t file;
	atomic_bool is_damaged; /* found out only when it is read */
};

struct trace_task {
	struct task_record record;
	bool has_ended;
	ARRAY(struct chunk) chunks; /* by sequence number */
	uint64_t call_count, size;

	/* See off_cpu.h. */
	ARRAY(struct chunk) off_cpu_blocks;
	ARRAY(struct off_cpu_period) off_cpu_periods;
	ARRAY(struct off_cpu_time) off_cpu_sums; /* of the periods before each, and of all */
};

/* See external.h. */
struct external_event {
	uint64_t time;
	const uint8_t *values;
	uint32_t values_size, function, line;
};

typedef ARRAY(struct unhooked_function) unhooked_list;

struct trace {
	const char *path;
	const char *symbol_directory; /* or NULL */
	const struct trace_source *source;
	void *source_data; /* only the source looks at it */
	bool is_complete, is_being_recorded, has_loaded_off_cpu, has_late_symbols;
	uint64_t first_time, last_time; /* of any call */
	struct string_map info;
	struct run_info run; /* the numbers in `info` */
	ARRAY(struct trace_module) modules;
	ARRAY(struct trace_function) functions;
	ARRAY(struct value_type *) types;
	ARRAY(struct trace_image) images;
	ARRAY(struct trace_load) loads;
	ARRAY(struct trace_task) tasks; /* in order of their start */
	unhooked_list unhooked, unhooked_later;
	ARRAY(struct dropped_stretch) dropped;        /* in order, and apart from each other */
	ARRAY(struct external_event) external_events; /* by time */
	ARRAY(const char *) warnings;   /* what the recorder missed, and what was found damaged */
	ARRAY(struct trace_file) files; /* that hold blocks: none in a trace of uftrace */
	struct map task_positions;      /* by id, plus 1 */
	struct pool pool;
};

void trace_close(struct trace *trace);

/* "" if the trace does not say. */
const char *trace_info(const struct trace *trace, const char *key);

/* NULL if it is unknown. */
const struct trace_image *trace_image_of(const struct trace *trace, const struct trace_task *task);

/* The file name, or "[unknown]". */
const char *trace_module_name(const struct trace *trace, uint32_t function);

/* Where the function was in that task's memory at that time. */
uint64_t trace_function_address(const struct trace *trace, const struct trace_task *task,
                                uint32_t function, uint64_t time);

/* The kinds of all its functions. */
kind_set trace_kinds(const struct trace *trace);

/* In bytes, of the chunks of all tasks. */
uint64_t trace_calls_size(const struct trace *trace);

/* Checks the bodies of all chunks, unless there are so many that it would take long. */
void trace_verify(struct trace *trace);

typedef void (*loss_listener)(void *context, const char *sentence);

/* Tells of everything that is missing, one sentence at a time. Call it after reading. */
void trace_report_losses(const struct trace *trace, loss_listener tell, void *context);

/* "from 1.5 to 2.5, from ...": the stretches that were not dropped. */
void put_coverage(struct buffer *text, const struct trace *trace);

/* The first dropped stretch that touches this time range, or NULL. */
const struct dropped_stretch *trace_dropped_within(const struct trace *trace, uint64_t from,
                                                   uint64_t to);

/* The rest is for the code that loads a trace. */

/* An empty trace, or NULL when memory runs out. */
struct trace *trace_create(const struct trace_source *source);

/* Sorts what a source has loaded, as the members of struct trace promise. */
void trace_put_in_order(struct trace *trace);

/* False when memory runs out. */
bool trace_warn(struct trace *trace, const char *format, ...) PRINTF_LIKE(2);

/* Adds the task if it is new; NULL when memory runs out. */
struct trace_task *trace_task_with_id(struct trace *trace, uint32_t id);
