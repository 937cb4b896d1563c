/* Gathers the samples of all threads into blocks. Of a long recording it keeps only a part. */
#pragma once

#include "format/sample.h"
#include "write/writer.h"

/* All zero is an empty one. Free `unwritten.items` when done. */
struct sample_writer {
	sample_list unwritten; /* oldest first */
	uint64_t sampled_time; /* of all that it was given */
	uint32_t lottery, sequence;
};

/* The samples must come in order of time. */
void write_sample(struct sample_writer *samples, struct trace_writer *writer,
                  struct trace_sample sample);

void flush_samples(struct sample_writer *samples, struct trace_writer *writer);

/* Flushes them once the oldest has waited for long. */
void tend_samples(struct sample_writer *samples, struct trace_writer *writer, uint64_t now);
