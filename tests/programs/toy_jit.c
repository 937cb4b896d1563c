/*
 * toy_jit map|dump|late|none [kill]: a JIT compiler that copies one routine to fresh addresses, and
 * names the copies in a perf map, in a jitdump file, in a perf map that it fills at its end, or not
 * at all. It runs main > "outer" > "inner", then main > "outer" > callback, then "reborn" at
 * inner's address, and last its own code. Each part takes the same CPU time. It prints its pid.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
	SLOT = 1024,
	PART_NS = 60000000,
	TURNS = 1000000,
};

typedef void routine(void *next, void *after_next);

__attribute__((section("template"), noinline)) void pattern(void *next, void *after_next)
{
	if (next)
		((routine *)next)(after_next, NULL);
	else
		for (volatile int turn = 0; turn < TURNS; turn++)
			continue;
	__asm__ volatile("");
}

extern char __executable_start[], __start_template[], __stop_template[];

static const char *mode;
static FILE *names;

static long long cpu_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

void callback(void *next, void *after_next)
{
	for (volatile int turn = 0; turn < TURNS; turn++)
		continue;
}

static void put_record(uint32_t id, const uint64_t *fields, size_t size, const char *text,
                       size_t code_size)
{
	const uint32_t prefix[4] = { id, sizeof(prefix) + size + strlen(text) + 1 + code_size };

	fwrite(prefix, sizeof(prefix), 1, names);
	fwrite(fields, size, 1, names);
	fwrite(text, strlen(text) + 1, 1, names);
	fwrite(__start_template, code_size, 1, names);
}

static void announce(char *code, const char *name, uint64_t line)
{
	const uint64_t address = (uintptr_t)code, size = __stop_template - __start_template;
	const uint64_t lines[] = { address, 1, address, line },
		       load[] = { 0, address, address, size, 0 };

	if (!strcmp(mode, "dump")) {
		put_record(2, lines, sizeof(lines), "/src/toy.lang", 0);
		put_record(0, load, sizeof(load), name, size);
	} else if (names) {
		fprintf(names, "%lx %lx %s\n", address, size, name);
	}
	if (names && strcmp(mode, "late"))
		fflush(names);
}

static void open_names(void)
{
	const uint32_t header[10] = { 0x4a695444, 1, sizeof(header) };
	char path[64];

	sprintf(path, !strcmp(mode, "dump") ? "jit-%d.dump" : "/tmp/perf-%d.map", getpid());
	names = strcmp(mode, "none") ? fopen(path, "w+") : NULL;
	if (!strcmp(mode, "dump")) {
		fwrite(header, sizeof(header), 1, names);
		mmap(NULL, SLOT, PROT_READ, MAP_PRIVATE, fileno(names), 0);
	}
}

int main(int argc, char **argv)
{
	char *outer = mmap(NULL, 3 * SLOT, PROT_READ | PROT_WRITE | PROT_EXEC,
	                   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *inner = outer + SLOT;

	mode = argv[1];
	printf("%d\n", getpid());
	fflush(stdout);
	open_names();
	/* The routine in memory may be patched. */
	pread(open(argv[0], O_RDONLY), outer, __stop_template - __start_template,
	      __start_template - __executable_start);
	memcpy(inner, outer, SLOT);
	__builtin___clear_cache(outer, outer + 2 * SLOT);
	announce(outer, "outer", 10);
	announce(inner, "inner", 20);
	for (long long end = cpu_time() + PART_NS; cpu_time() < end;)
		((routine *)outer)(inner, NULL);
	for (long long end = cpu_time() + PART_NS; cpu_time() < end;)
		((routine *)outer)(callback, NULL);
	if (strcmp(mode, "late"))
		announce(inner, "reborn", 30);
	for (long long end = cpu_time() + PART_NS; cpu_time() < end;)
		((routine *)inner)(NULL, NULL);
	for (long long end = cpu_time() + PART_NS; cpu_time() < end;)
		for (volatile int turn = 0; turn < TURNS; turn++)
			continue;
	if (argc > 2)
		raise(SIGKILL);
	return 0;
}
