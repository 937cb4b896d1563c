/* A recorded trace, opened for reading. Threads may share it; the calls are read through cursor.h.
 */
#pragma once

#include <stdatomic.h>

#include "base/array.h"
#include "base/error.h"
#include "base/map.h"
#include "base/pool.h"
#include "trace/records.h"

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
};

struct trace {
	const char *path;
	bool is_complete;
	uint64_t first_time, last_time; /* of any call */
	struct string_map info;
	ARRAY(struct trace_module) modules;
	ARRAY(struct trace_function) functions;
	ARRAY(struct value_type *) types;
	ARRAY(struct trace_image) images;
	ARRAY(struct trace_load) loads;
	ARRAY(struct trace_task) tasks; /* in order of their start */
	ARRAY(struct unhooked_function) unhooked;
	ARRAY(const char *) warnings; /* what the recorder missed, and what was found damaged */
	ARRAY(struct trace_file) files;
	struct map task_positions; /* by id, plus 1 */
	struct pool pool;
};

struct trace *trace_open(const char *path, struct error *error);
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

/* Checks the chunks that nobody has read. */
void trace_verify(struct trace *trace);

/* Tells of everything that is missing, one sentence at a time. Call it after reading. */
void trace_report_losses(const struct trace *trace, void (*tell)(const char *sentence));

/* For meta.c. Adds the task if it is new; NULL when memory runs out. */
struct trace_task *trace_task_with_id(struct trace *trace, uint32_t id);
