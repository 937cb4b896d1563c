#include "read/counts.h"

#include <inttypes.h>

#include "base/bytes.h"
#include "format/block.h"
#include "read/trace_private.h"

/* Returns false when memory runs out, and fails the body if it is malformed. */
static bool read_body(const struct trace *trace, const struct block_header *header,
                      struct bytes *body, count_list *counts)
{
	struct trace_count count = { .from = header->first_time, .to = header->last_time };

	count.tid = (int32_t)bytes_below(body, INT32_MAX);
	while (bytes_left(body)) {
		count.function = bytes_below(body, trace->functions.count);
		count.calls = bytes_varint(body);
		if (!ARRAY_PUSH(counts, count))
			return false;
	}
	return true;
}

static bool read_block(struct trace *trace, struct chunk *block, count_list *counts)
{
	const struct trace_file *file = &trace->files.items[block->file];
	AUTO_BUFFER struct buffer unpacked = { 0 };
	size_t count_before = counts->count;

	if (block_unpack_body(file->descriptor, block->offset, &block->header, &unpacked)) {
		struct bytes body = bytes_of(unpacked.data, unpacked.size);

		if (!read_body(trace, &block->header, &body, counts))
			return false;
		if (!body.failed)
			return true;
	}
	counts->count = count_before;
	block->is_damaged = true;
	return trace_warn(trace, "%s/%s is damaged at byte %" PRIu64 ": some counts are lost",
	                  trace->path, file->name, block->offset);
}

/* A file that was copied within the trace must not make its calls count twice. */
bool read_counts(struct trace *trace, count_list *counts, bool *are_whole)
{
	struct map sequences = { 0 };
	uint64_t block_count = 0;
	bool is_fine = true;

	FOR_EACH(block, &trace->count_blocks) {
		const struct block_header *header = &block->header;

		block_count = MAX(block_count, header->sequence + 1ULL);
		if (is_fine && !block->is_damaged && !map_get(&sequences, header->sequence) &&
		    !trace_dropped_within(trace, header->first_time, header->last_time))
			is_fine =
				read_block(trace, block, counts) &&
				(block->is_damaged || map_set(&sequences, header->sequence, true));
	}
	*are_whole = sequences.count == block_count && trace->is_complete && !trace->dropped.count;
	map_free(&sequences);
	return is_fine;
}
