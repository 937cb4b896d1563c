/* The decoder of tracery's own format. decoder.h describes each operation. */
#pragma once

#include "read/trace_source.h"

struct decoder *chunk_decoder_create(struct trace *trace, struct chunk_range span);
void chunk_decoder_free(struct decoder *base);
bool chunk_decoder_read(struct decoder *base, event_list *events);
const struct call_stack *chunk_decoder_stack(struct decoder *base, uint64_t *time);
