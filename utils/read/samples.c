#include "read/samples.h"

#include <inttypes.h>

#include "base/bytes.h"
#include "format/block.h"
#include "read/trace_private.h"

bool trace_has_samples(const struct trace *trace)
{
	return trace->sample_blocks.count != 0;
}

/* This and the next return false when memory runs out, and fail the body if it is malformed. */
static bool read_run(const struct trace *trace, const struct block_header *header,
                     struct bytes *body, struct trace_sample sample, sample_list *samples)
{
	sample.time = header->first_time;
	sample.task = bytes_below(body, UINT32_MAX);
	sample.tid = (int32_t)bytes_below(body, INT32_MAX);
	sample.period = bytes_below(body, MAX_SAMPLE_PERIOD + 1);
	for (uint64_t count = bytes_varint(body); count && !body->failed; count--) {
		uint64_t units_left = (header->last_time - sample.time) / SAMPLE_TIME_UNIT;

		sample.time += (uint64_t)bytes_below(body, MIN(units_left, UINT32_MAX) + 1) *
		               SAMPLE_TIME_UNIT;
		sample.place = bytes_below(body, SAMPLE_IN_MODULE + MAX_MODULES);
		sample.offset =
			sample.place >= SAMPLE_IN_MODULE ? bytes_below(body, UINT32_MAX) : 0;
		if (!trace_dropped_within(trace, sample.time, sample.time) &&
		    !ARRAY_PUSH(samples, sample))
			return false;
	}
	return true;
}

static bool read_runs(const struct trace *trace, const struct block_header *header,
                      struct bytes *body, sample_list *samples)
{
	struct trace_sample model = { .was_filtered = bytes_varint(body) & SAMPLES_FILTERED };

	while (bytes_left(body))
		if (!read_run(trace, header, body, model, samples))
			return false;
	return true;
}

static bool read_block(struct trace *trace, struct chunk *block, sample_list *samples)
{
	const struct trace_file *file = &trace->files.items[block->file];
	AUTO_BUFFER struct buffer unpacked = { 0 };
	size_t count_before = samples->count;

	if (block->header.unpacked_size <= MAX_SAMPLES_SIZE &&
	    block_unpack_body(file->descriptor, block->offset, &block->header, &unpacked)) {
		struct bytes body = bytes_of(unpacked.data, unpacked.size);

		if (!read_runs(trace, &block->header, &body, samples))
			return false;
		if (!body.failed)
			return true;
	}
	samples->count = count_before;
	block->is_damaged = true;
	return trace_warn(trace, "%s/%s is damaged at byte %" PRIu64 ": some samples are lost",
	                  trace->path, file->name, block->offset);
}

/* A file that was copied within the trace must not make its samples count twice. */
bool read_samples(struct trace *trace, sample_list *samples)
{
	struct map sequences = { 0 };
	bool is_fine = true;

	FOR_EACH(block, &trace->sample_blocks)
		if (is_fine && !block->is_damaged && !map_get(&sequences, block->header.sequence))
			is_fine = read_block(trace, block, samples) &&
			          (block->is_damaged ||
			           map_set(&sequences, block->header.sequence, true));
	map_free(&sequences);
	ARRAY_SORT(samples, by_thread_and_time);
	return is_fine;
}
