/* Turns the records of a segment into events, one step at a time. */
#pragma once

#include "trace/uftrace/data.h"

struct uftrace_reader {
	struct uftrace_data *data;
	const struct segment *segment;
	uint32_t task;
	struct bookmark place;
	uint64_t end_offset;
	uint64_t steps_left; /* a step is a record, or a kernel event */
	bool must_reopen, stops_at_seam, has_finished, failed;

	struct buffer window; /* of the file */
	uint64_t window_offset;
	uint64_t unreported;  /* bytes that the progress does not count yet */
	struct map callees;   /* by address */
	uint64_t next_dlopen; /* until which those hold */
	struct buffer values; /* of the batch's events, in order */
	struct call_stack stack;

	/* The survey's. It needs no values. */
	bool is_surveying;
	uint64_t call_count;
	struct losses losses;
	frame_list unentered; /* innermost first */
	uint32_t lowest_depth;
};

/* Starts at the bookmark, which it copies. */
struct uftrace_reader *reader_create(struct uftrace_data *data, const struct segment *segment,
                                     const struct bookmark *bookmark, uint64_t end_offset);
bool copy_bookmark(struct bookmark *copy, const struct bookmark *bookmark);
int open_records(const struct uftrace_data *data, int32_t tid, uint64_t *size);
