#include "record/launch.h"

#include <errno.h>
#include <sys/personality.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "process/inject_static.h"
#include "protocol/loader.h"

#define PRELOAD "LD_PRELOAD="
#define ASK_PERSONALITY 0xffffffff

bool can_keep_addresses(void)
{
	int own = personality(ASK_PERSONALITY);

	if (own < 0 || personality((unsigned)own | ADDR_NO_RANDOMIZE) < 0)
		return false;
	personality((unsigned)own);
	return true;
}

/* See libmcount/exec.c, which removes these two entries again. */
char **extend_environment(const struct launch *launch, char *const *argv, struct buffer *preload)
{
	const char *own = "";
	size_t count = 0;

	for (; environ[count]; count++)
		if (starts_with(environ[count], PRELOAD))
			own = environ[count] + strlen(PRELOAD);
	buffer_printf(preload, PRELOAD "%s:", own);
	put_preload_list(preload, launch->program, launch->runtime_path);

	char **extended = calloc(count + 3, sizeof(char *));
	if (extended)
		memcpy(extended, environ, count * sizeof(char *));
	if (extended && !launch->program->is_static &&
	    !only_lists_libraries(launch->program, loader_errand(argv, environ))) {
		extended[count] = (char *)buffer_text(preload);
		extended[count + 1] = (char *)launch->arena_variable;
	}
	return extended;
}

/* Waits for the recorder's word, and sends back an errno if the exec fails. */
void become_program(const struct launch *launch, const struct record_settings *settings,
                    char **environment, int channel)
{
	char go;

	if (launch->signals)
		restore_signals(launch->signals);
	if (settings->keeps_addresses)
		personality((unsigned long)personality(ASK_PERSONALITY) | ADDR_NO_RANDOMIZE);
	if (!launch->program->is_static || read(channel, &go, 1) == 1)
		execve(launch->path, settings->argv, environment);

	int cause = errno;
	send(channel, &cause, sizeof(cause), MSG_NOSIGNAL);
}

int await_exec(const struct launch *launch, pid_t pid, int channel, struct error *error)
{
	int cause = 0;

	if (launch->program->is_static) {
		if (seize_for_exec(pid) < 0 || write(channel, "", 1) < 0)
			return fail_errno(error,
			                  "%s is linked statically, so the runtime must be put in "
			                  "with ptrace, which is not allowed here",
			                  launch->path);
		run_to_exec(pid);
	}
	if (read(channel, &cause, sizeof(cause)) <= 0)
		return 0;
	errno = cause;
	return fail_errno(error, "cannot run %s", launch->path);
}

pid_t launch_program(const struct launch *launch, const struct record_settings *settings,
                     struct error *error)
{
	AUTO_BUFFER struct buffer preload = { 0 };
	AUTO_FREE char **environment = extend_environment(launch, settings->argv, &preload);
	int channel[2];

	if (!environment || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel) < 0)
		return fail_errno(error, "cannot start %s", launch->path);

	/* vfork saves copying our memory map, but leaves no time to attach before the exec. */
	/* NOLINTBEGIN(clang-analyzer-unix.Vfork): the child only makes system calls. */
	pid_t pid = launch->program->is_static ? fork() : vfork();
	if (pid == 0) {
		close(channel[0]);
		become_program(launch, settings, environment, channel[1]);
		_exit(EXIT_FAILURE);
	}
	/* NOLINTEND(clang-analyzer-unix.Vfork) */
	close(channel[1]);

	AUTO_CLOSE int own_end = channel[0];
	if (pid < 0)
		return fail_errno(error, "cannot start %s", launch->path);
	if (await_exec(launch, pid, own_end, error) == 0)
		return pid;
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
	return -1;
}
