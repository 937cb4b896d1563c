/* A page of the kernel's trace buffer, as trace_pipe_raw gives it. events/header_page has its
 * layout. */
#pragma once

#include "base/bytes.h"

struct ftrace_page {
	struct bytes rest;
	uint64_t time; /* of the last record */
	bool follows_a_loss;
};

struct ftrace_page ftrace_page_open(struct bytes page);

/* False at the page's end. */
bool ftrace_page_next(struct ftrace_page *page, struct bytes *record);
