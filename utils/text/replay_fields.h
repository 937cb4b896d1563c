/* The columns to the left of a replay's bar. */
#pragma once

#include "read/event.h"
#include "read/trace.h"
#include "text/printer.h"

enum replay_field {
	FIELD_DURATION = 1 << 0,
	FIELD_TID = 1 << 1,
	FIELD_ADDRESS = 1 << 2,
	FIELD_TIME = 1 << 3,
	FIELD_DELTA = 1 << 4,
	FIELD_ELAPSED = 1 << 5,
	FIELD_TASK = 1 << 6,
	FIELD_MODULE = 1 << 7,
	FIELD_TIMING = 1 << 8,
};

struct replay_columns {
	uint64_t chosen;
	uint32_t leading;     /* a field that goes first, or 0 */
	int longest_name;     /* of a task */
	uint32_t cached_task; /* the task whose id is in tid_text */
	char tid_text[16];
	size_t tid_length;
};

struct replay_row {
	const struct event *event;
	const struct event *exit; /* the event that gives the duration, or NULL */
	uint64_t delta;           /* since the task's previous row */
	const char *label;        /* in place of the duration, or NULL */
};

int replay_columns_choose(struct replay_columns *columns, const char *list, struct error *error);

/* Makes room for the titles of processes. */
void replay_columns_fit(struct replay_columns *columns, const struct trace *trace);
void print_replay_titles(struct printer *printer, const struct replay_columns *columns);

/* Prints the columns up to and including the bar. If `row` is NULL, they are blank. */
void print_replay_columns(struct printer *printer, struct replay_columns *columns,
                          const struct trace *trace, const struct replay_row *row);
