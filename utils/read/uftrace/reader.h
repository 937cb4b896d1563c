/* Turns the records of a segment into events, one step at a time. */
#pragma once

#include "read/uftrace/data.h"

enum {
	BATCH = 256,
	RECORD_SIZE = 16,
	RECORD_MAGIC = 5,
	LOOK_AHEAD = 2 * RECORD_SIZE + MAX_PAYLOAD_SIZE,
};

struct uftrace_reader {
	struct decoder base;
	struct uftrace_data *data;
	const struct segment *segment;
	uint32_t task;
	struct bookmark place;
	uint64_t end_offset;
	uint64_t steps_left; /* a step is a record, or a kernel event */
	bool must_reopen, has_finished, failed;

	struct buffer window; /* of the file */
	uint64_t window_offset;
	uint64_t unreported;  /* bytes that the progress does not count yet */
	struct map callees;   /* by address */
	uint64_t next_dlopen; /* the time until which `callees` is valid */
	uint32_t dlopens_seen;
	struct pool texts; /* the texts of the batch's events */
	struct buffer scratch;
	struct call_stack stack;

	/* These members are for the survey (survey.c), which needs no values. */
	bool is_surveying;
	uint64_t call_count;
	struct losses losses;
	frame_list unentered; /* innermost first */
	uint32_t lowest_depth;
};

/* Starts at the bookmark, which it copies. */
struct uftrace_reader *reader_create(struct uftrace_data *data, const struct segment *segment,
                                     const struct bookmark *bookmark, uint64_t end_offset);
void reader_free(struct uftrace_reader *reader);
bool reader_read(struct uftrace_reader *reader, event_list *events, struct progress *progress);
bool copy_bookmark(struct bookmark *copy, const struct bookmark *bookmark);
int open_records(const struct uftrace_data *data, int32_t tid, uint64_t *size);

/* The operations of decoder.h. */
struct decoder *uftrace_open_range(struct trace *trace, struct chunk_range span);
void uftrace_close_range(struct decoder *base);
bool uftrace_read(struct decoder *base, event_list *events);
const struct call_stack *uftrace_stack(struct decoder *base, uint64_t *time);

/* Takes steps for as long as they are ordinary entries and exits, and returns how many. */
size_t take_plain_steps(struct uftrace_reader *reader, event_list *events);

static inline struct bytes look_ahead(const struct uftrace_reader *reader)
{
	struct bytes bytes = bytes_of(reader->window.data, reader->window.size);

	bytes_take(&bytes, reader->place.offset - reader->window_offset);
	return bytes;
}

static inline uint64_t next_kernel_event(const struct uftrace_reader *reader)
{
	size_t next = reader->place.kernel_event;

	return next < reader->segment->kernel_events.count
	               ? reader->segment->kernel_events.items[next].start
	               : UINT64_MAX;
}
