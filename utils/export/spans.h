/* Output that goes task by task: formatted on all cores, and written in order. */
#pragma once

#include "base/output.h"
#include "read/cursor.h"

struct span_format {
	void (*begin_task)(void *context, struct buffer *out, uint32_t task);
	void (*put_events)(void *context, struct buffer *out, const struct batch *batch);
	void *context; /* shared by the threads */
};

int write_spans(struct output *output, const struct view *view, const struct span_format *format,
                struct error *error);
