/* The fields of the kernel's tracepoints, from the kernel's layout into the trace's. */
#pragma once

#include "consume/pseudo.h"
#include "kernel/tracefs.h"

/* 0 if there is no room. */
uint32_t tracepoint_function(struct pseudo_functions *functions, struct tracepoint *tracepoint);

/* `data` is the tracepoint's record, as the kernel wrote it. */
void encode_tracepoint(struct buffer *out, const struct tracepoint *tracepoint, struct bytes data);
