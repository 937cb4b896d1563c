/* The records of the meta file, in the form that both the writer and the reader use. */
#pragma once

#include "base/array.h"
#include "format/format.h"
#include "format/function_kind.h"
#include "symbols/value_type.h"

/* An info key: what to add to the trace's times to get nanoseconds since 1970. */
#define WALL_CLOCK_FACT "wall clock offset"

struct trace_module {
	const char *path;
	const char *build_id;
	uint64_t modified; /* the file's time in nanoseconds since 1970, or 0 */
};

/* Function 0 stands for none. */
struct trace_function {
	const char *name;    /* mangled. NULL if its record is lost */
	const char *library; /* for a library call, the file that defines it, or "" */
	const char *source;  /* or "" */
	/* The length of the compile directory at the start of `source`, which is not shown. */
	uint32_t source_root;
	uint32_t line;
	uint32_t module;
	enum function_kind kind; /* readers use this; writers set `flags` */
	uint64_t offset;         /* from the module's lowest address */
	uint32_t size;
	uint32_t flags;
	const struct signature *signature;
	uint64_t unhooked_at;  /* if not 0, its calls from then on are missing */
	bool was_counted;      /* from then on */
	uint64_t uncounted_at; /* if not 0, its count is not exact from then on */
};

static inline bool has_trait(const struct trace_function *function, uint32_t any_of_traits)
{
	return kind_has(function->kind, any_of_traits);
}

/* Whether the event happened inside calls that a filter has all dropped. */
static inline bool has_lost_callers(const struct trace_function *function)
{
	return function->flags & TRACE_LOST_CALLERS;
}

/* One run of one program: from a start or an exec, with the children that it forks. */
struct trace_image {
	uint32_t id;
	int32_t pid;
	uint64_t time;
	const char *path;
};

struct trace_load {
	uint32_t image, module;
	uint64_t time;
	uint64_t address;
};

/* One thread within one image. After an exec, the same tid is a new task. */
struct task_record {
	uint32_t id;
	int32_t pid, tid, parent_tid;
	uint32_t image;
	uint32_t flags;
	uint64_t start;
	const char *name; /* the latest */

	/* The following members are known once the task has ended. */
	uint64_t end;
	uint64_t waited; /* the time that it waited for the recorder */
	uint32_t chunk_count;
};

/* What a task was called before a time. */
struct former_name {
	uint64_t until;
	const char *name;
};

struct unhooked_function {
	uint32_t function;
	const char *reason;
	uint64_t time; /* 0 unless it was in mid-run */
};

/* A stretch of time whose calls were left out on purpose. */
struct dropped_stretch {
	uint64_t from, to; /* 0 and UINT64_MAX for "all before" and "all after" */
	const char *reason;
};

struct tracing_toggle {
	uint64_t time;
	bool is_off;
};

/* Sorted by time. */
typedef ARRAY(struct tracing_toggle) switch_list;

static inline bool was_off_at(const switch_list *switches, uint64_t time, bool at_first)
{
	size_t before = PARTITION_POINT(change, switches, change->time <= time);

	return before ? switches->items[before - 1].is_off : at_first;
}
