#include "kernel/ftrace_lease.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/text.h"
#include "kernel/tracefs.h"
#include "process/helper_process.h"

/* The inode of the first PID namespace, whose numbers are the only ones that ftrace takes. */
#define FIRST_PID_NAMESPACE 0xeffffffcU

enum {
	MICROSECONDS_BETWEEN_TRIES = 50000,
	TRIES_WAITED_FOR = 40,
};

/* In the order in which they are restored, once the tracer is off. */
static const struct setting {
	const char *file;
	const char *when_unused;    /* what it holds, without its comments; or NULL for anything */
	const char *before, *after; /* what encloses the value to restore, if anything does */
} settings[] = {
	{ "set_ftrace_pid", .when_unused = "no pid" },
	{ "set_graph_function", .when_unused = "" },
	{ "set_graph_notrace", .when_unused = "" },
	{ "set_ftrace_filter", .when_unused = "" },
	{ "set_ftrace_notrace", .when_unused = "" },
	{ .file = "max_graph_depth" },
	{ .file = "options/function-fork" },
	{ "trace_clock", NULL, "[", "]" },
	{ "buffer_size_kb", NULL, "(expanded: ", ")" },
	{ .file = "tracing_on" },
};

typedef char saved_values[COUNT_OF(settings)][64];

static int open_file(const char *file, int flags)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", tracefs_root(), file);
	return open(path, flags | O_CLOEXEC);
}

/* The helper calls this too, so it takes no lock of libc's. A write takes one item of a list. */
static bool write_file(const char *file, const char *text)
{
	AUTO_CLOSE int descriptor = open_file(file, O_WRONLY | O_TRUNC);
	ssize_t size = 1;

	while (descriptor >= 0 && *text && (size = write(descriptor, text, strlen(text))) > 0)
		text += size;
	return descriptor >= 0 && size > 0;
}

int ftrace_set(const char *file, const char *text, struct error *error)
{
	return write_file(file, text)
	               ? 0
	               : fail(error, "cannot set %s/%s: %s", tracefs_root(), file, strerror(errno));
}

/* Its first line that is no comment, or "". */
static int read_value(const char *file, struct buffer *text, const char **value,
                      struct error *error)
{
	if (tracefs_read(text, file, error) < 0)
		return -1;
	for (char *rest = (char *)buffer_text(text); (*value = next_line(&rest));)
		if (**value != '#')
			return 0;
	*value = "";
	return 0;
}

static int fail_as_busy(const char *file, struct error *error)
{
	return fail(error,
	            "somebody else is tracing the kernel, as %s/%s shows; record again when that "
	            "has ended",
	            tracefs_root(), file);
}

static int expect_value(const char *file, const char *expected, struct error *error)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const char *value;

	if (read_value(file, &text, &value, error) < 0)
		return -1;
	return equals(value, expected) ? 0 : fail_as_busy(file, error);
}

static int save_value(const struct setting *setting, char *saved, size_t size, struct error *error)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const char *value;

	if (setting->when_unused) {
		*saved = '\0';
		return expect_value(setting->file, setting->when_unused, error);
	}
	if (read_value(setting->file, &text, &value, error) < 0)
		return -1;
	if (setting->before && strstr(value, setting->before))
		value = strstr(value, setting->before) + strlen(setting->before);
	snprintf(saved, size, "%.*s", (int)strcspn(value, setting->after ? setting->after : ""),
	         value);
	return 0;
}

/* The graph's filters are shared with the instances of tracefs. */
static int check_instances(struct error *error)
{
	AUTO_BUFFER struct buffer pattern = { 0 };
	glob_t found = { 0 };
	int status = 0;

	buffer_printf(&pattern, "%s/instances/*/current_tracer", tracefs_root());
	glob(buffer_text(&pattern), 0, NULL, &found);
	for (size_t i = 0; status == 0 && i < found.gl_pathc; i++) {
		AUTO_BUFFER struct buffer tracer = { 0 };

		if (buffer_read_file(&tracer, found.gl_pathv[i], PATH_MAX) == 0 &&
		    starts_with(buffer_text(&tracer), "function_graph"))
			status = fail_as_busy("instances", error);
	}
	globfree(&found);
	return status;
}

/* Choosing a tracer empties the buffer, so records that wait there count as a use too. */
static int check_is_free(struct error *error)
{
	AUTO_BUFFER struct buffer tracers = { 0 };
	struct stat namespace;

	if (tracefs_read(&tracers, "available_tracers", error) < 0)
		return -1;
	if (!strstr(buffer_text(&tracers), "function_graph"))
		return fail(error, "this kernel has no function_graph tracer; it needs "
		                   "CONFIG_FUNCTION_GRAPH_TRACER");
	if (stat("/proc/self/ns/pid", &namespace) == 0 && namespace.st_ino != FIRST_PID_NAMESPACE)
		return fail(error, "ftrace does not know the process ids of a container; record "
		                   "from the host");
	if (expect_value("current_tracer", "nop", error) < 0 ||
	    expect_value("set_event", "", error) < 0)
		return -1;
	return expect_value("trace", "", error) < 0 ? -1 : check_instances(error);
}

static _Noreturn void restore_when_told(int line, saved_values saved)
{
	char byte;

	while (read(line, &byte, 1) > 0)
		continue;
	write_file("tracing_on", "0");
	/* A killed recorder, or somebody else, may still have a pipe open. The recorder waits only
	 * a while. */
	for (unsigned tries = 1; !write_file("current_tracer", "nop") && errno == EBUSY; tries++) {
		if (tries == TRIES_WAITED_FOR)
			close(line);
		usleep(MICROSECONDS_BETWEEN_TRIES);
	}
	for (size_t i = 0; i < COUNT_OF(settings); i++)
		write_file(settings[i].file, saved[i]);
	_exit(0);
}

/* The helper holds the lock, which keeps another recorder from taking the tracer in the same
 * instant. */
int ftrace_lease_take(struct ftrace_lease *lease, const void *arena, struct error *error)
{
	AUTO_CLOSE int lock = open_file("available_tracers", O_RDONLY);
	saved_values saved;
	int ends[2];

	if (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		return fail_as_busy("current_tracer", error);
	if (check_is_free(error) < 0)
		return -1;
	for (size_t i = 0; i < COUNT_OF(settings); i++)
		if (save_value(&settings[i], saved[i], sizeof(saved[i]), error) < 0)
			return -1;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return fail(error, "cannot make a socket: %s", strerror(errno));

	const pid_t helper = fork_helper((int[]){ ends[0], lock }, 2);
	if (helper == 0) {
		shmdt(arena);
		prctl(PR_SET_NAME, "ftrace-restore"); /* so that `pkill -9 tracery` spares it */
		restore_when_told(ends[0], saved);
	}
	close(ends[0]);
	if (helper < 0) {
		close(ends[1]);
		return fail(error, "cannot start a process: %s", strerror(errno));
	}
	*lease = (struct ftrace_lease){ helper, ends[1] };
	return 0;
}

void ftrace_lease_end(struct ftrace_lease *lease)
{
	char byte;

	if (!lease->helper)
		return;
	shutdown(lease->line, SHUT_WR);
	while (read(lease->line, &byte, 1) < 0 && errno == EINTR)
		continue;
	close(lease->line);
	*lease = (struct ftrace_lease){ 0 };
}
