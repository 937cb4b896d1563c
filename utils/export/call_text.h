/* One call and its stack, as text. */
#pragma once

#include "analysis/slowest.h"
#include "base/buffer.h"

/* "order("tea", 2) = 7". */
void put_call(struct buffer *out, struct view *view, const struct event *entry,
              const struct event *exit);

/* "main > walk (x3) > visit": the callers, and the call itself. */
void put_call_stack(struct buffer *out, struct view *view, const struct slow_call *call);

/* The same unfolded, as the inside of a JSON list. */
void put_json_frames(struct buffer *out, struct view *view, const struct slow_call *call);

/* Why a call's time is not that from its entry to its return, or "". The second heeds the range. */
const char *ending_remark(const struct event *exit);
const char *call_remark(const struct view *view, const struct event *exit);
