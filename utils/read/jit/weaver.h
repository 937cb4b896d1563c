/*
 * A weaver is a decoder that adds the JIT frames of a task's stack samples to its recorded calls.
 * A frame becomes a call that lasts for as long as the samples show it. It has times but no count.
 */
#pragma once

#include "read/jit/stacks.h"

/*
 * A host's self time depends on all that it has hosted, so reading begins at the task's first chunk
 * whatever the span says. NULL when memory runs out.
 */
struct decoder *woven_decoder_create(struct trace *trace, struct chunk_range span);
