/*
 * Appends to a trace. After the first failure nothing more is written, so what is on disk stays
 * readable; callers need only call trace_writer_tend() now and then.
 *
 * Any number of threads may write chunks and other blocks of calls at once. Beside them, one thread
 * at a time may write meta blocks. The functions named trace_writer_*() need the writer alone.
 */
#pragma once

#include "base/array.h"
#include "base/buffer.h"
#include "base/error.h"
#include "base/lock.h"
#include "format/records.h"
#include "write/packer.h"
#include "write/store.h"

enum {
	STORE_HAS_FAILED = -1
};

struct trace_writer {
	struct store_settings settings;
	_Atomic uint32_t function_count; /* grows only once the functions are in the store */
	_Atomic uint64_t chunks_begun;
	_Atomic int error; /* an errno, or STORE_HAS_FAILED */
	bool is_ending, has_told_of_error;
	bool has_many_threads; /* that write chunks at once. The caller sets it */

	/* For the thread that writes meta blocks. */
	uint32_t module_count, type_count;
	struct buffer body;

	pthread_mutex_t store_lock; /* also for the tap */
	struct store *store;
	struct error failure;
	uint64_t total_size;        /* what the store has kept, once it is finished */
	uint64_t call_count;        /* the same; until then, all that were written */
	uint64_t untimed_count;     /* the sum over the headers of all chunks that were written */
	_Atomic uint64_t hook_time; /* of their untimed runs */

	pthread_mutex_t packers_lock;
	struct packer *idle_packers; /* there are as many as were ever in use at once */
};

struct trace_writer *trace_writer_open(const struct store_settings *settings, struct error *error);
void trace_writer_free(struct trace_writer *writer);

/* Call it every few milliseconds. Returns NULL or, once, why the recording must end. */
const char *trace_writer_tend(struct trace_writer *writer);

/*
 * Under --flight, the first writes what is held in memory, and what comes until the second is
 * written too: the place to flush each thread's chunk. The trace is then whole.
 */
void trace_writer_begin_snapshot(struct trace_writer *writer);
void trace_writer_end_snapshot(struct trace_writer *writer);

/* Takes the last snapshot and marks the trace as whole. Returns NULL, or what went wrong. */
const char *trace_writer_finish(struct trace_writer *writer);

void write_info(struct trace_writer *writer, const char *const *keys_and_values, size_t pairs);
void write_warning(struct trace_writer *writer, const char *text);

/* These return the id of the module, and of the first function; the latter is 0 if there are too
 * many. */
uint32_t write_module(struct trace_writer *writer, const struct trace_module *module);
uint32_t write_functions(struct trace_writer *writer, const struct trace_function *functions,
                         size_t count);

void write_unhooked(struct trace_writer *writer, const struct unhooked_function *functions,
                    size_t count);

/* The calls of these functions are missing from `time` on. The reason is a phrase. */
/* `kind` is BLOCK_COUNTED_LATER or BLOCK_UNHOOKED_LATER. */
void write_descents(struct trace_writer *writer, enum block_kind kind, uint64_t time,
                    const char *reason, const uint32_t *functions, size_t count);

void write_image(struct trace_writer *writer, const struct trace_image *image);
void write_load(struct trace_writer *writer, const struct trace_load *load);
void write_task(struct trace_writer *writer, const struct task_record *task);
void write_rename(struct trace_writer *writer, const struct task_record *task,
                  struct former_name former);
void write_task_end(struct trace_writer *writer, const struct task_record *task);

void put_numbers(struct buffer *body, const uint64_t *numbers, size_t count);

#define PUT_NUMBERS(body, ...)                                                                     \
	put_numbers(body, (uint64_t[]){ __VA_ARGS__ }, COUNT_OF(((uint64_t[]){ __VA_ARGS__ })))

void write_to_meta(struct trace_writer *writer, enum block_kind kind, const struct buffer *body);

/*
 * A block of any kind that is about a stretch of time, and that a bounded recording may so drop.
 * The caller fills in the header's kind and times. An `unpacked_size` has the body compressed.
 */
void write_to_calls(struct trace_writer *writer, struct block_header *header,
                    const struct buffer *body);

/* The same for a task's block. It takes its kind, sequence number and times from `header`. */
void write_task_block(struct trace_writer *writer, const struct task_record *task,
                      struct block_header header, const struct buffer *body);

/* For the task writer. */
void write_chunk(struct trace_writer *writer, struct block_header *header,
                 const struct raw_chunk *chunk);
