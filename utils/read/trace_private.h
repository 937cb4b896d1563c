/* The inside of a trace, for the code that loads and decodes one. Only utils/read includes it. */
#pragma once

#include "base/bytes.h"
#include "base/map.h"
#include "base/pool.h"
#include "read/merged/members.h"

/* See external.h. */
struct external_event {
	uint64_t time;
	const uint8_t *values;
	uint32_t values_size, function, line;
};

struct trace {
	const char *path;
	const char *symbol_directory; /* or NULL */
	const struct trace_source *source;
	void *source_data; /* only the source looks at it */
	const struct weight *weight;
	unsigned version;
	struct call_counts counts;
	bool is_complete, is_being_recorded, has_loaded_off_cpu, has_late_symbols;
	uint64_t first_time, last_time; /* of any call */
	struct string_map info;
	struct run_info run; /* the numbers in `info` */
	trace_module_list modules;
	trace_function_list functions;
	ARRAY(struct value_type *) types;
	trace_image_list images;
	ARRAY(struct trace_load) loads;
	trace_task_list tasks; /* in order of their start */
	unhooked_list unhooked, unhooked_later;
	ARRAY(struct dropped_stretch) dropped;        /* sorted, and not overlapping */
	ARRAY(struct external_event) external_events; /* by time */
	ARRAY(struct chunk) sample_blocks;            /* see samples.h */
	ARRAY(struct chunk) count_blocks;             /* see counts.h */
	ARRAY(struct bytes) flow_bodies;              /* see block_counts.h */
	ARRAY(const char *) warnings; /* what the recorder missed, and what was found damaged */
	trace_file_list files;        /* that hold blocks: none in a trace of uftrace */
	struct map task_positions;    /* by id, plus 1 */
	struct map late_frames;       /* their functions, by number: see stack_sample.h */
	struct pool pool;

	/* See merged/. */
	member_list members;
	ARRAY(struct task_origin) task_origins; /* by the task's id */
	struct pool function_names;
	bool borrows_functions; /* from another member */
};

/* An empty trace, or NULL when memory runs out. */
struct trace *trace_create(const struct trace_source *source);

/* Sorts what a source has loaded, as the members of struct trace promise. */
void trace_put_in_order(struct trace *trace);

/* False when memory runs out. */
bool trace_warn(struct trace *trace, const char *format, ...) PRINTF_LIKE(2);

/* Adds the task if it is new; NULL when memory runs out. */
struct trace_task *trace_task_with_id(struct trace *trace, uint32_t id);
