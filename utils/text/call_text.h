/* One call and its stack, as text. */
#pragma once

#include "analysis/path_table.h"
#include "base/buffer.h"
#include "read/event.h"
#include "read/view.h"

/* "order("tea", 2) = 7". */
void put_call(struct buffer *out, struct view *view, const struct event *entry,
              const struct event *exit);

/* As many as tell where a wait was, without filling the screen. */
#define FEW_CALLERS 11

struct call_path {
	const uint32_t *callers; /* functions, outermost first */
	size_t caller_count;
	size_t left_out; /* further callers, outside those */
	uint32_t function;
};

/* The callers and the call itself. With the separator " > ": "main > walk (x3) > visit". */
void put_call_stack(struct buffer *out, struct view *view, struct call_path path,
                    const char *separator);

/* Appends the stack without folding recursion, as the inside of a JSON list. */
void put_json_frames(struct buffer *out, struct view *view, struct call_path path);

/* The same two, of a path in a table. They append nothing for the empty path. */
void put_path_stack(struct buffer *out, struct view *view, const struct path_table *paths,
                    uint32_t path, size_t most_callers);
void put_path_frames(struct buffer *out, struct view *view, const struct path_table *paths,
                     uint32_t path);

/*
 * These say why a call's time is not that from its entry to its return, or return "". call_remark()
 * also considers the view's time range.
 */
const char *ending_remark(const struct event *exit);
const char *call_remark(const struct view *view, const struct event *exit);
