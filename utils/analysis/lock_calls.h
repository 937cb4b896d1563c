/*
 * Reads the calls of mutex functions, from all threads in order of time. Who holds a mutex must not
 * depend on the reader's filters, so every call is reported, with a flag that says whether the
 * filters show it.
 */
#pragma once

#include "analysis/path_table.h"
#include "format/lock_functions.h"
#include "read/values.h"
#include "read/view.h"

struct lock_call {
	enum lock_action action;
	uint64_t address;
	uint32_t path; /* without the functions that -H hides */
	bool is_shown;
	/* The listener may use this and the next member, from the entry to the exit. */
	bool is_waiting;
	uint64_t held_before;
};

/* Is called for each entry and exit. Returns false if memory ran out. */
typedef bool (*lock_listener)(void *context, struct lock_call *call, const struct event *event);

int read_lock_calls(struct view *view, struct path_table *paths, lock_listener listen,
                    void *context, struct error *error);

/* Returns false if the entry has no mutex argument. */
bool decode_mutex(const struct trace *trace, const struct event *entry, struct value *mutex);
