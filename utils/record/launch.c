#include "record/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/personality.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "record/inject.h"

#define PRELOAD "LD_PRELOAD="

static const int caught_signals[] = { SIGCHLD, SIGINT,  SIGQUIT, SIGTERM,
	                              SIGHUP,  SIGUSR1, SIGUSR2, SIGALRM };
static const int ignored_signals[] = { SIGPIPE, SIGXFSZ, SIGTTOU };

/* For the handler: each sender plus 1. */
static volatile pid_t senders[NSIG];
static uint32_t *volatile bell;

static void on_signal(int number, siginfo_t *info, void *context)
{
	(void)context;
	if (number != SIGCHLD)
		senders[number] = 1 + (info->si_code <= 0 ? MAX(info->si_pid, 1) : 0);
	__atomic_store_n(bell, DOORBELL_RUNG, __ATOMIC_SEQ_CST);
}

void catch_signals(struct saved_signals *saved, uint32_t *doorbell)
{
	struct sigaction action = { .sa_sigaction = on_signal,
		                    .sa_flags = SA_SIGINFO | SA_RESTART };
	sigset_t children;

	bell = doorbell;
	for (size_t i = 0; i < COUNT_OF(caught_signals); i++)
		sigaction(caught_signals[i], &action, &saved->actions[caught_signals[i]]);
	for (size_t i = 0; i < COUNT_OF(ignored_signals); i++)
		sigaction(ignored_signals[i], &(struct sigaction){ .sa_handler = SIG_IGN },
		          &saved->actions[ignored_signals[i]]);
	sigemptyset(&children);
	sigaddset(&children, SIGCHLD);
	sigprocmask(SIG_UNBLOCK, &children, &saved->mask);
}

void ring_on_signals(uint32_t *doorbell)
{
	bell = doorbell;
}

void restore_signals(const struct saved_signals *saved)
{
	for (size_t i = 0; i < COUNT_OF(caught_signals); i++)
		sigaction(caught_signals[i], &saved->actions[caught_signals[i]], NULL);
	for (size_t i = 0; i < COUNT_OF(ignored_signals); i++)
		sigaction(ignored_signals[i], &saved->actions[ignored_signals[i]], NULL);
	sigprocmask(SIG_SETMASK, &saved->mask, NULL);
}

bool next_caught_signal(struct caught_signal *caught)
{
	for (size_t i = 0; i < COUNT_OF(caught_signals); i++) {
		int number = caught_signals[i];

		if (senders[number]) {
			*caught = (struct caught_signal){ number, senders[number] - 1 };
			senders[number] = 0;
			return true;
		}
	}
	return false;
}

/* See libmcount/exec.c, which removes these two entries again. */
static char **extend_environment(const struct launch *launch, struct buffer *preload)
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
	if (extended && !launch->program->is_static) {
		extended[count] = (char *)buffer_text(preload);
		extended[count + 1] = (char *)launch->arena_variable;
	}
	return extended;
}

/* Waits for the parent's word, and sends back an errno if the exec fails. */
static _Noreturn void become_program(const struct launch *launch,
                                     const struct record_settings *settings, char **environment,
                                     int channel)
{
	char go;

	restore_signals(launch->signals);
	if (settings->keeps_addresses)
		personality((unsigned long)personality(0xffffffff) | ADDR_NO_RANDOMIZE);
	if (!launch->program->is_static || read(channel, &go, 1) == 1)
		execve(launch->path, settings->argv, environment);

	int cause = errno;
	_exit(write(channel, &cause, sizeof(cause)) < 0 ? 126 : 127);
}

/* A program that closes its stdin or stdout expects the other end to notice. */
static void let_go_of_standard_streams(bool keeps_stdout)
{
	int null;

	while ((null = open("/dev/null", O_RDWR)) >= 0 && null <= STDERR_FILENO)
		continue;
	if (null < 0)
		return;
	dup2(null, STDIN_FILENO);
	if (!keeps_stdout)
		dup2(null, STDOUT_FILENO);
	close(null);
}

static pid_t fork_program(const struct launch *launch, const struct record_settings *settings,
                          char **environment, struct error *error)
{
	int channel[2], cause = 0;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel) < 0)
		return fail_errno(error, "cannot start %s", launch->path);

	/* vfork saves copying our memory map, but leaves no time to attach before the exec. */
	/* NOLINTBEGIN(clang-analyzer-unix.Vfork): the child only makes system calls. */
	pid_t pid = launch->program->is_static ? fork() : vfork();
	if (pid == 0) {
		close(channel[0]);
		become_program(launch, settings, environment, channel[1]);
	}
	/* NOLINTEND(clang-analyzer-unix.Vfork) */
	close(channel[1]);

	AUTO_CLOSE int own_end = channel[0];
	if (pid < 0)
		return fail_errno(error, "cannot start %s", launch->path);
	if (launch->program->is_static && (seize_for_exec(pid) < 0 || write(own_end, "", 1) < 0)) {
		fail_errno(error,
		           "%s is linked statically, so the runtime must be put in with ptrace, "
		           "which is not allowed here",
		           launch->path);
		kill(pid, SIGKILL);
	} else {
		if (launch->program->is_static)
			run_to_exec(pid);
		if (read(own_end, &cause, sizeof(cause)) <= 0)
			return pid;
		errno = cause;
		fail_errno(error, "cannot run %s", launch->path);
	}
	waitpid(pid, NULL, 0);
	return -1;
}

pid_t launch_program(const struct launch *launch, const struct record_settings *settings,
                     struct error *error)
{
	AUTO_BUFFER struct buffer preload = { 0 };
	AUTO_FREE char **environment = extend_environment(launch, &preload);
	pid_t pid = environment ? fork_program(launch, settings, environment, error)
	                        : fail_memory(error);

	if (pid > 0)
		let_go_of_standard_streams(settings->keeps_stdout);
	return pid;
}
