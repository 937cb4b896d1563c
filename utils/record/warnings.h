/* What the trace lacks, in words. */
#pragma once

#include "base/buffer.h"

struct recorder;
struct trigger;

/* Tells the user, and the trace's readers, what is known only at the end. */
void report_warnings(struct recorder *recorder);
void put_unmatched_in_recording(struct buffer *out, const struct recorder *recorder,
                                const struct trigger *trigger);
