/*
 * Fuzzes everything that reads a trace. An input is a byte that picks a command, and then blocks.
 * Their sizes and checksums are put right here, or no mutation would get past them.
 */
#include "base/bytes.h"
#include "format/block.h"
#include "scratch.h"

enum {
	FEW_FUNCTIONS = 1 << 12
};

static const char *const command_lines[] = {
	"replay",
	"replay -f all --srcline --libname --column-view --task-newline --color=yes",
	"replay --flat --no-merge --demangle=full --format=html",
	"replay -F main -N survive -D 3",
	"replay -t 1us -H fib --no-libcall",
	"replay -C add -T add@backtrace,color=red",
	"replay -F fib@if:arg1>2 -L sample.cpp -Z 8",
	"replay -T survive@trace_off -T run_child@trace_on -T resume@finish",
	"replay -r 20us~2ms",
	"replay -t 1us -r 20us~2ms --event-full",
	"replay --no-sched --kernel-full",
	"report",
	"report -f all -s self,func --srcline",
	"report --avg-total --format=csv -r 10us~",
	"report --task -f all",
	"report --by module -f +self-pct",
	"report --by module -N fib -r 1us~",
	"report --diff other --diff-policy=full,percent -N fib",
	"report --by line -N fib --format=json",
	"report --lines .",
	"dump --format=lcov",
	"graph",
	"graph -f all --srcline add",
	"graph --task",
	"graph -t 100ns -r ~1ms",
	"dump",
	"dump --chrome --srcline",
	"dump --chrome -F run_fiber -r 1us~",
	"dump --format=perfetto --max-calls=20",
	"dump --flame-graph --max-nodes=5 -N add",
	"dump --format=pprof",
	"dump --format=speedscope",
	"dump --format=cpuprofile",
	"dump --format=callgrind",
	"dump --graphviz --max-nodes=3",
	"dump --mermaid",
	"info",
	"info --task",
	"info --symbols",
	"info --unhooked",
	"report --why",
	"report --why request --format=json",
	"report --why -r 1ms~2ms",
	"report --waits",
	"report --waits -F request --format=csv",
	"report --stalls",
	"report --locks",
	"report --heap",
	"report --heap --format=json -N fib -r 1us~",
	"graph --heap=peak --callers",
	"dump --heap --format=pprof",
};

static void add_block(struct buffer *meta, struct buffer *calls, const uint8_t *start, size_t size)
{
	struct block_header header = { 0 };
	size_t header_size = MIN(size, sizeof(header));

	memcpy(&header, start, header_size);
	/* Tables of the largest size that is allowed would take all of the fuzzer's time. */
	if (header.function_limit <= MAX_FUNCTIONS)
		header.function_limit %= FEW_FUNCTIONS;

	struct bytes body = bytes_of(start + header_size, size - header_size);
	uint64_t first_function = header.kind == BLOCK_FUNCTIONS ? bytes_varint(&body) : 0;
	if (first_function >= FEW_FUNCTIONS && first_function < MAX_FUNCTIONS)
		return;
	if (header.untimed_count <= INT32_MAX)
		block_seal(&header, start + header_size, size - header_size);

	struct buffer *file =
		header.kind == BLOCK_CHUNK || header.kind == BLOCK_OFF_CPU ||
				header.kind == BLOCK_INDEX || header.kind == BLOCK_SAMPLES ||
				header.kind == BLOCK_COUNTS || header.kind == BLOCK_WAITS ||
				header.kind == BLOCK_HEAP || header.kind == BLOCK_STACKS
			? calls
			: meta;
	buffer_put(file, &header, header_size);
	buffer_put(file, start + header_size, size - header_size);
}

static void write_trace(const uint8_t *next, const uint8_t *end)
{
	AUTO_BUFFER struct buffer meta = { 0 };
	AUTO_BUFFER struct buffer calls = { 0 };

	while (next < end) {
		const uint8_t *magic = memmem(next + 1, (size_t)(end - next - 1), BLOCK_MAGIC,
		                              strlen(BLOCK_MAGIC));
		size_t size = (size_t)((magic ? magic : end) - next);

		add_block(&meta, &calls, next, size);
		next += size;
	}
	write_scratch_file(META_FILE, meta.data, meta.size);
	write_scratch_file(CALLS_FILE_PREFIX "000001", calls.data, calls.size);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	static const char mark[] = FORMAT_PREFIX "1\n";

	(void)argc, (void)argv;
	make_scratch();
	write_scratch_file(FORMAT_FILE, mark, strlen(mark));
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;
	write_trace(data + 1, data + size);
	read_scratch_trace(command_lines[data[0] % COUNT_OF(command_lines)]);
	return 0;
}
