/* Fuzzes the reading of uftrace's directories. An input is a byte that picks a command, and then
 * files. */
#include "scratch.h"

#define SEPARATOR "\211END"

static const char *const names[] = {
	"info",   "task.txt", "sid-a1.map",    "shop.sym",   "shop.dbg",     "plug-1234.sym",
	"70.dat", "71.dat",   "perf-cpu0.dat", "events.txt", "default.opts", "extern.dat",
};

static const char *const command_lines[] = {
	"replay -f all --srcline --libname --event-full",
	"replay --flat --no-sched",
	"replay -t 1us -r 1us~3us -H tax",
	"replay -C tax -T tax@backtrace",
	"report -f all",
	"report -f cpu,blocked,preempted,p50 --by module",
	"report --task",
	"report --slowest 3",
	"graph -D 3",
	"dump",
	"dump --chrome",
	"info",
	"replay --srcline --with-syms there",
};

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	(void)argc, (void)argv;
	make_scratch();
	return 0;
}

static void write_files(const uint8_t *next, const uint8_t *end)
{
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		const uint8_t *mark =
			memmem(next, (size_t)(end - next), SEPARATOR, strlen(SEPARATOR));

		write_scratch_file(names[i], next, (size_t)((mark ? mark : end) - next));
		next = mark ? mark + strlen(SEPARATOR) : end;
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;
	write_files(data + 1, data + size);
	read_scratch_trace(command_lines[data[0] % COUNT_OF(command_lines)]);
	return 0;
}
