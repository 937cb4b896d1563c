#include "record/facts.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "base/units.h"

enum {
	MAX_VALUE = 4096
};

void facts_free(struct facts *facts)
{
	free(facts->words.items);
	pool_free(&facts->pool);
}

void add_fact(struct facts *facts, const char *key, const char *format, ...)
{
	char value[MAX_VALUE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(value, sizeof(value), format, arguments);
	va_end(arguments);

	const char *kept = pool_string(&facts->pool, value);
	if (kept && ARRAY_RESERVE(&facts->words, facts->words.count + 2)) {
		facts->words.items[facts->words.count++] = key;
		facts->words.items[facts->words.count++] = kept;
	}
}

/* The rest of the line after `label`, from the file's first page. */
static void add_from_file(struct facts *facts, const char *key, const char *path, const char *label)
{
	AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC);
	char text[1024] = "";
	const char *value = descriptor >= 0 && read(descriptor, text, sizeof(text) - 1) > 0
	                            ? strstr(text, label)
	                            : NULL;

	if (!value)
		return;
	value += strlen(label);
	value += strspn(value, " \t:");
	add_fact(facts, key, "%.*s", (int)strcspn(value, "\n"), value);
}

void add_machine_facts(struct facts *facts)
{
	const double gigabyte = 1 << 30, load_unit = 1 << SI_LOAD_SHIFT;
	struct sysinfo system = { 0 };
	struct utsname kernel = { 0 };

	sysinfo(&system);
	uname(&kernel);
	add_from_file(facts, "cpu info", "/proc/cpuinfo", "model name");
	add_fact(facts, "number of cpus", "%d / %d (online / possible)", get_nprocs(),
	         get_nprocs_conf());
	add_fact(facts, "memory info", "%.1f / %.1f GB (free / total)",
	         (double)system.freeram * system.mem_unit / gigabyte,
	         (double)system.totalram * system.mem_unit / gigabyte);
	add_fact(facts, "system load", "%.2f / %.2f / %.2f (1 / 5 / 15 min)",
	         (double)system.loads[0] / load_unit, (double)system.loads[1] / load_unit,
	         (double)system.loads[2] / load_unit);
	add_fact(facts, "kernel version", "%s %s", kernel.sysname, kernel.release);
	add_fact(facts, "hostname", "%s", kernel.nodename);
	add_from_file(facts, "distro", "/etc/os-release", "PRETTY_NAME=");
	add_from_file(facts, "perf_event_paranoid", "/proc/sys/kernel/perf_event_paranoid", "");
	add_from_file(facts, "kptr_restrict", "/proc/sys/kernel/kptr_restrict", "");
}

void add_start_facts(struct facts *facts, const struct module_file *executable)
{
	time_t now = time(NULL);
	char date[64];

	strftime(date, sizeof(date), "%a %b %e %T %Y", localtime_r(&now, &(struct tm){ 0 }));
	add_fact(facts, "recorded on", "%s", date);
	add_fact(facts, "exe image", "%s", executable->path);
	add_fact(facts, "build id", "%s", executable->elf->build_id);
}

static double seconds_of(struct timeval time)
{
	return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

void add_end_facts(struct facts *facts, const struct record_result *result)
{
	const struct rusage *usage = &result->usage;
	int status = result->wait_status;

	add_fact(facts, "elapsed time", "%llu.%09llu sec", result->elapsed / SECOND,
	         result->elapsed % SECOND);
	if (!result->has_status)
		return;
	if (WIFSIGNALED(status))
		add_fact(facts, "exit status", "terminated by signal: %d (%s)", WTERMSIG(status),
		         strsignal(WTERMSIG(status)));
	else
		add_fact(facts, "exit status", "exited with code: %d", WEXITSTATUS(status));
	if (!result->has_usage)
		return;
	add_fact(facts, "cpu time", "%.3f / %.3f sec (sys / user)", seconds_of(usage->ru_stime),
	         seconds_of(usage->ru_utime));
	add_fact(facts, "context switch", "%ld / %ld (voluntary / involuntary)", usage->ru_nvcsw,
	         usage->ru_nivcsw);
	add_fact(facts, "max rss", "%ld KB", usage->ru_maxrss);
	add_fact(facts, "page fault", "%ld / %ld (major / minor)", usage->ru_majflt,
	         usage->ru_minflt);
	add_fact(facts, "disk iops", "%ld / %ld (read / write)", usage->ru_inblock,
	         usage->ru_oublock);
}

void write_facts(struct trace_writer *trace, struct facts *facts)
{
	write_info(trace, facts->words.items, facts->words.count / 2);
	facts_free(facts);
}
