/*
 * Fuzzes the stored digests. An input is a byte that picks a command, and then the body of a digest
 * of the longest task in a copy of the trace that FUZZ_TRACE names. It writes its own seeds.
 */
#include "format/block.h"
#include "read/digest/digest_decoder.h"
#include "read/digest/skim.h"
#include "read/digest/stored.h"
#include "read/open.h"
#include "scratch.h"

enum {
	SHORTEST = 1000
};

static const char *const command_lines[] = {
	"report",
	"report --task",
	"report --by module",
	"report --slowest 1",
	"replay -t 1us",
	"graph -t 2us -D 3",
	"dump --chrome -t 1us",
	"dump --format=perfetto --max-calls=20",
};

static struct block_header header;

static void copy_to_scratch(const char *trace, const char *name)
{
	AUTO_BUFFER struct buffer path = { 0 };
	AUTO_BUFFER struct buffer content = { 0 };

	buffer_printf(&path, "%s/%s", trace, name);
	if (buffer_read_file(&content, buffer_text(&path), SIZE_MAX) < 0)
		abort();
	write_scratch_file(name, content.data, content.size);
}

static void write_seeds(const struct buffer *body)
{
	for (unsigned command = 0; command < COUNT_OF(command_lines); command++) {
		char path[32];

		snprintf(path, sizeof(path), "seeds/%u", command);

		FILE *file = fopen(path, "w");
		if (!file || fputc((int)command, file) < 0 ||
		    fwrite(body->data, body->size, 1, file) != 1 || fclose(file))
			abort();
	}
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	const struct digest_request request = { .shortest = SHORTEST, .with_sums = true };
	AUTO_BUFFER struct buffer body = { 0 };
	struct chunk_range range = { 0 };
	struct digest digest = { 0 };
	struct error error;

	(void)argc, (void)argv;
	make_scratch();
	copy_to_scratch(getenv("FUZZ_TRACE"), FORMAT_FILE);
	copy_to_scratch(getenv("FUZZ_TRACE"), META_FILE);
	copy_to_scratch(getenv("FUZZ_TRACE"), CALLS_FILE_PREFIX "000001");

	struct trace *trace = trace_open(scratch, NULL, NULL, &error);
	for (uint32_t task = 0; task < trace->tasks.count; task++)
		if (trace_task(trace, task)->call_count > trace_task(trace, range.task)->call_count)
			range.task = task;
	range.end_chunk = (uint32_t)trace_task(trace, range.task)->chunks.count;

	struct skimmer *skimmer = skimmer_create(trace, &request, NULL);
	if (!suits_digests(trace, range) || !skim(skimmer, range, SIZE_MAX, &digest))
		abort();
	put_digest(&header, &body, trace, &digest, SHORTEST);
	write_seeds(&body);
	digest_free(&digest);
	skimmer_free(skimmer);
	trace_close(trace);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_BUFFER struct buffer block = { 0 };

	if (!size)
		return 0;
	block_seal(&header, data + 1, size - 1);
	buffer_put(&block, &header, sizeof(header));
	buffer_put(&block, data + 1, size - 1);
	write_scratch_file(CALLS_FILE_PREFIX "000002", block.data, block.size);
	read_scratch_trace(command_lines[data[0] % COUNT_OF(command_lines)]);
	return 0;
}
