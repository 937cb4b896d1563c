/* The constants of the trace format. doc/format.md specifies it. */
#pragma once

#include "base/common.h"

#define FORMAT_FILE "format"
#define EXTERNAL_FILE "extern.dat" /* the user writes it */
#define FORMAT_PREFIX "tracery trace format "
#define META_FILE "meta"
#define CALLS_FILE_PREFIX "calls-"
#define UNFINISHED_FILE "meta.new" /* is renamed once it is complete */
#define SUMMARY_FILE_PREFIX "summary-"

#define BLOCK_MAGIC "\x89TRB"

enum {
	FORMAT_VERSION = 2,
	MAX_BLOCK_SIZE = 512 << 20, /* packed or unpacked, and of any one column */
	/* The largest ratio of a zstd frame, so that a small file needs little memory. */
	MAX_EXPANSION = 1024,
	MAX_FUNCTIONS = 1 << 21,
	MAX_MODULES = 1 << 20,
	MAX_TYPES = 1 << 22,
	MAX_DEPTH = 1 << 24,
	MAX_VALUES_SIZE = 1 << 16,
	MAX_SAMPLES_SIZE = 1 << 20, /* of a block, unpacked */
	MAX_DIGEST_SIZE = 2 << 20,  /* likewise */
};

enum block_kind {
	BLOCK_CHUNK = 1,
	BLOCK_INFO,
	BLOCK_MODULE,
	BLOCK_FUNCTIONS,
	BLOCK_SIGNATURES,
	BLOCK_IMAGE,
	BLOCK_LOAD,
	BLOCK_TASK,
	BLOCK_TASK_END,
	BLOCK_UNHOOKED,
	BLOCK_WARNING,
	BLOCK_END,
	BLOCK_OFF_CPU,
	BLOCK_UNHOOKED_LATER,
	BLOCK_DROPPED,
	BLOCK_INDEX,
	BLOCK_LABELS,
	BLOCK_SAMPLES,
	BLOCK_COUNTED_LATER,
	BLOCK_COUNTS,
	BLOCK_DIGEST,
	BLOCK_RENAME,
	BLOCK_WAITS,
	BLOCK_FLOW,
	BLOCK_HEAP = 28,
	BLOCK_STACKS = 32,
	BLOCK_LATE_FRAMES,
};

/* The fields from `task` to `last_time` describe a block of one task, and are 0 in others. */
struct block_header {
	char magic[4];
	uint32_t kind;
	uint32_t size;          /* of the body that follows */
	uint32_t unpacked_size; /* if the whole body is a zstd frame, else 0 */
	uint32_t task, sequence;
	int32_t pid, tid;
	uint32_t op_count, call_count;
	uint32_t function_limit; /* all function ids in the block are below this */
	uint32_t untimed_count;  /* of the entries and exits for which the clock was not read */
	uint64_t first_time, last_time;
	uint32_t body_checksum, header_checksum;
};

_Static_assert(sizeof(struct block_header) == 72, "the header has no padding");

enum column {
	COLUMN_OPS,
	COLUMN_TIMES,
	COLUMN_LONG_TIMES,
	COLUMN_WIDE_OPS,
	COLUMN_DICTIONARY,
	COLUMN_DETAILS,
	COLUMN_VALUES,
	COLUMN_WEIGHTS, /* this and the next are only in a chunk that has untimed runs */
	COLUMN_RUNS,
	COLUMN_COUNT,
};

enum op {
	OP_EXIT,
	OP_EXIT_WITH_VALUES,
	OP_EXIT_WITH_FLAGS,
	OP_ENTRY_BY_ID,
	OP_ENTRY_EARLIER,
	OP_PAUSE,
	OP_NEW_STACK,
	OP_KNOWN_STACK,
	OP_LOST,
	OP_EXTENSION,   /* carries its own length, so that readers can skip what they do not know */
	OP_UNTIMED_RUN, /* see untimed_run.h */
	FIRST_SHORT_ENTRY = 16,
	FIRST_WIDE_ENTRY = 208,
};

enum {
	SHORT_ENTRIES = FIRST_WIDE_ENTRY - FIRST_SHORT_ENTRY,
	DICTIONARY_LIMIT = SHORT_ENTRIES + (256 - FIRST_WIDE_ENTRY) * 256,
	LONG_TIME = 255,
};

enum call_flag {
	CALL_UNWOUND = 1 << 0,    /* left by an exception or a jump */
	CALL_UNFINISHED = 1 << 1, /* the call had not returned when the trace or its thread ended */
	CALL_ESTIMATED = 1 << 2,  /* its exit was not seen, and is put at the next event */
	CALL_INHERITED = 1 << 3,  /* entered by the parent before a fork, and counted there */
	CALL_UNTIMED = 1 << 4,    /* the clock was not read at one of its ends, or at both */
	CALL_ADJUSTED = 1 << 5,   /* it has untimed calls inside, whose hooks' time is taken out */
	CALL_FLAGS = 63,
	CALL_TIMING = CALL_UNTIMED | CALL_ADJUSTED,
};

/*
 * Anything else that happens in a thread is stored as a call too. Its function has one of these
 * flags.
 */
enum trace_function_flag {
	TRACE_LIBRARY_CALL = 1 << 0,
	TRACE_BLOCKED = 1 << 1,   /* a time off the CPU, because the thread waited */
	TRACE_PREEMPTED = 1 << 2, /* a time off the CPU, because another thread got the CPU */
	TRACE_SYSTEM_CALL = 1 << 3,
	TRACE_ZONE = 1 << 4,    /* of tracery.h */
	TRACE_MARK = 1 << 5,    /* of tracery.h; it takes no time */
	TRACE_COUNTER = 1 << 6, /* like a mark, with the counter's value as its argument */
	TRACE_EVENT = 1 << 7,   /* takes no time; its arguments are its data: see event_fields.h */
	TRACE_BY_DEFAULT = 1 << 8,   /* with TRACE_EVENT: no option asked for the event */
	TRACE_LOST_CALLERS = 1 << 9, /* it happened inside calls that a filter has all dropped */
	TRACE_IN_KERNEL = 1 << 10,   /* with TRACE_SYSTEM_CALL: one of the kernel's own functions */
	TRACE_SAMPLED = 1 << 14,     /* JIT code, which only the stack samples show */
	TRACE_AWAITS = 1 << 15, /* besides its kind: a coroutine, whose calls span its awaits */

	TRACE_OFF_CPU = TRACE_BLOCKED | TRACE_PREEMPTED,
	/* The program did not name these, so no pattern matches them. */
	TRACE_UNNAMED = TRACE_OFF_CPU | TRACE_EVENT,
};

enum signature_record {
	RECORD_TYPE,
	RECORD_SIGNATURE,
};

enum task_flag {
	TASK_STARTS_IMAGE = 1 << 0,
};
