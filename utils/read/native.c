#include "read/native.h"

#include "format/block.h"
#include "read/chunk_decoder.h"
#include "read/late_symbols.h"
#include "read/scan.h"
#include "read/values.h"
#include "symbols/debuginfod.h"

enum {
	CHEAP_TO_VERIFY = 128 << 20,
};

/* A scan reads no calls, so it is too quick to need a progress display. */
static int load(struct trace *trace, struct progress *progress, struct error *error)
{
	(void)progress;
	return scan_trace(trace, error);
}

static bool find_symbols(struct trace *trace)
{
	return (!trace->symbol_directory && !has_debuginfod()) || take_late_symbols(trace);
}

static void verify(struct trace *trace)
{
	AUTO_BUFFER struct buffer body = { 0 };

	if (trace_calls_size(trace) > CHEAP_TO_VERIFY)
		return;
	FOR_EACH(task, &trace->tasks)
		FOR_EACH(chunk, &task->chunks)
			if (!chunk->body &&
			    !block_read_body(trace->files.items[chunk->file].descriptor,
			                     chunk->offset, &chunk->header, &body))
				chunk->is_damaged = true;
}

const struct trace_source native_source = {
	.traits = { .info_file = META_FILE, .keeps_summaries = true, .has_digests = true },
	.load = load,
	.find_symbols = find_symbols,
	.verify = verify,
	.open_range = chunk_decoder_create,
	.close_range = chunk_decoder_free,
	.read = chunk_decoder_read,
	.stack = chunk_decoder_stack,
	.decode_values = decode_native_values,
};
