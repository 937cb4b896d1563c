/* The file "info": a binary header, and then lines of facts. */
#include <fcntl.h>
#include <sys/wait.h>

#include "read/off_cpu.h"
#include "read/uftrace/data.h"

#define MAGIC "Ftrace!"

enum {
	HEADER_SIZE = 40,
	KNOWN_VERSION = 4,
	IS_LITTLE_ENDIAN = 1,
	IS_64_BITS = 2,
};

enum feature {
	HAS_KERNEL_FUNCTIONS = 1 << 2,
	HAS_ARGUMENTS = 1 << 3,
	HAS_RESULTS = 1 << 4,
	HAS_RELATIVE_SYMBOLS = 1 << 5,
};

static const struct {
	const char *prefix, *key;
} fact_lines[] = {
	{ "exename:", "exe image" },
	{ "build_id:", "build id" },
	{ "exit_status:", "exit status" },
	{ "cmdline:", "cmdline" },
	{ "cpuinfo:nr_cpus=", "number of cpus" },
	{ "cpuinfo:desc=", "cpu info" },
	{ "meminfo:", "memory info" },
	{ "osinfo:kernel=", "kernel version" },
	{ "osinfo:hostname=", "hostname" },
	{ "osinfo:distro=", "distro" },
	{ "usageinfo:systime=", "system time" },
	{ "usageinfo:usrtime=", "user time" },
	{ "usageinfo:ctxsw=", "context switch" },
	{ "usageinfo:maxrss=", "max rss" },
	{ "usageinfo:pagefault=", "page fault" },
	{ "usageinfo:iops=", "disk iops" },
	{ "loadinfo:", "system load" },
	{ "argspec:", "arguments" },
	{ "retspec:", "return values" },
	{ "argauto:", "built-in arguments" },
	{ "retauto:", "built-in return values" },
	{ "auto-args:", "auto-args" },
	{ "record_date:", "recorded on" },
	{ "elapsed_time:", "elapsed time" },
	{ "pattern_type:", "pattern" },
	{ "uftrace_version:", "program version" },
};

bool is_uftrace_directory(const char *path)
{
	AUTO_CLOSE int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO_CLOSE int info = openat(directory, "info", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	char magic[sizeof(MAGIC)];

	return read(info, magic, sizeof(magic)) == sizeof(magic) &&
	       memcmp(magic, MAGIC, sizeof(magic)) == 0;
}

static bool set_fact(struct trace *trace, const char *key, const char *value)
{
	return value && string_map_set(&trace->info, key, (uintptr_t)value);
}

static bool take_line(struct uftrace_data *data, char *line)
{
	char *enums = after(line, "enumauto:");

	for (size_t i = 0; i < COUNT_OF(fact_lines); i++) {
		const char *value = after(line, fact_lines[i].prefix);

		if (value && !starts_with(value, "lines="))
			return set_fact(data->trace, fact_lines[i].key, value);
	}
	return !enums || note_enums(&data->built_in_enums, enums);
}

static bool wrap_fact(struct trace *trace, const char *key, const char *lead, const char *tail)
{
	const char *value = trace_info(trace, key);

	return !*value ||
	       set_fact(trace, key, pool_printf(&trace->pool, "%s%s%s", lead, value, tail));
}

static const char *ending_in_words(struct trace *trace)
{
	const char *text = trace_info(trace, "exit status");
	int status = (int)strtol(text, NULL, 10);

	if (*text && WIFEXITED(status))
		return pool_printf(&trace->pool, "exited with code: %d", WEXITSTATUS(status));
	if (*text && WIFSIGNALED(status))
		return pool_printf(&trace->pool, "terminated by signal: %d (%s)", WTERMSIG(status),
		                   strsignal(WTERMSIG(status)));
	return "";
}

/* Rewords uftrace's facts so that they read like those of tracery's own traces. */
static bool reword_facts(struct uftrace_data *data)
{
	struct trace *trace = data->trace;
	const char *system_time = trace_info(trace, "system time");

	return wrap_fact(trace, "program version", "uftrace ", "") &&
	       wrap_fact(trace, "max rss", "", " KB") &&
	       wrap_fact(trace, "system load", "", " (1 / 5 / 15 min)") &&
	       set_fact(trace, "exit status", ending_in_words(trace)) &&
	       set_fact(trace, "auto-args", data->has_automatic_values ? "true" : "") &&
	       set_fact(trace, OFF_CPU_FACT, "uftrace recorded none") &&
	       (!*system_time ||
	        set_fact(trace, "cpu time",
	                 pool_printf(&trace->pool, "%.3f / %.3f sec (sys / user)",
	                             strtod(system_time, NULL),
	                             strtod(trace_info(trace, "user time"), NULL))));
}

static bool add_fact_as_specs(struct uftrace_data *data, struct filter *filter, char option,
                              const char *key)
{
	char *items = pool_string(&data->trace->pool, trace_info(data->trace, key));

	return items && add_specs(data, filter, option, items);
}

static bool take_lines(struct uftrace_data *data, char *text)
{
	for (char *line; (line = next_line(&text));)
		if (!take_line(data, line))
			return false;
	data->has_automatic_values = equals(trace_info(data->trace, "auto-args"), "1");
	data->given_specs.style =
		equals(trace_info(data->trace, "pattern"), "glob") ? MATCH_GLOB : MATCH_REGEX;
	return reword_facts(data) &&
	       add_fact_as_specs(data, &data->given_specs, 'A', "arguments") &&
	       add_fact_as_specs(data, &data->given_specs, 'R', "return values") &&
	       add_fact_as_specs(data, &data->built_in_specs, 'A', "built-in arguments") &&
	       add_fact_as_specs(data, &data->built_in_specs, 'R', "built-in return values");
}

int load_info(struct uftrace_data *data, struct error *error)
{
	const char *path = data->trace->path;
	size_t size = 0;
	char *text = read_whole_file(data, "info", &size);

	if (size < HEADER_SIZE)
		return fail(error, "%s/info is cut short, or cannot be read", path);

	struct bytes header = bytes_of(text + sizeof(MAGIC), HEADER_SIZE - sizeof(MAGIC));
	uint64_t version = bytes_fixed(&header, 4);
	bytes_take(&header, 2);

	uint8_t byte_order = bytes_byte(&header), word_class = bytes_byte(&header);
	uint64_t features = bytes_fixed(&header, 8);
	data->has_values = features & (HAS_ARGUMENTS | HAS_RESULTS);
	if (byte_order != IS_LITTLE_ENDIAN || word_class != IS_64_BITS)
		return fail(error,
		            "%s was not recorded on a 64-bit little-endian machine; only uftrace "
		            "can read it",
		            path);
	if (version != KNOWN_VERSION || !(features & HAS_RELATIVE_SYMBOLS))
		return fail(
			error,
			"%s is in a format of uftrace's (version %u) that tracery does not read; "
			"it reads version %d, as uftrace 0.13 and later write it",
			path, (unsigned)version, KNOWN_VERSION);
	if ((features & HAS_KERNEL_FUNCTIONS) &&
	    !trace_warn(data->trace, "%s has kernel functions, which tracery leaves out", path))
		return fail_memory(error);
	return take_lines(data, text + HEADER_SIZE) ? 0 : fail_memory(error);
}
