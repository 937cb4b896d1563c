/*
 * A directory that uftrace recorded, read in place. Opening it takes one pass over its records,
 * which divides them into chunks and notes the open calls at the start of each.
 */
#pragma once

#include "read/decoder.h"
#include "read/values.h"

#define UFTRACE_DIRECTORY "uftrace.data"

bool is_uftrace_directory(const char *path);

/* Fills in the trace, and sets trace->foreign even if it fails. */
int uftrace_load(struct trace *trace, struct error *error);
void uftrace_free(struct uftrace_data *data);

/* These stand in for the functions of decoder.h. */
struct uftrace_reader *uftrace_reader_create(struct trace *trace, struct chunk_range span);
void uftrace_reader_free(struct uftrace_reader *reader);
bool uftrace_read(struct uftrace_reader *reader, event_list *events, struct progress *progress);
const struct call_stack *uftrace_stack(struct uftrace_reader *reader, uint64_t *time);

/* The values of a call are left as uftrace stored them. */
size_t uftrace_decode_values(const struct trace *trace, const struct event *event,
                             struct value values[MAX_ARGUMENTS]);
