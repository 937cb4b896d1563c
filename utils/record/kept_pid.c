#include "record/kept_pid.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/output.h"
#include "base/units.h"
#include "process/proc.h"

#define PATIENCE (30 * SECOND)

struct handover {
	pid_t recorder;
	char arena_variable[64];
	char runtime_path[PATH_MAX];
};

/* The recorder says why it failed, and the channel closes once it has. */
static _Noreturn void await_handover(struct launch launch, const struct record_settings *settings,
                                     int channel)
{
	struct handover handover;

	if (recv(channel, &handover, sizeof(handover), MSG_WAITALL) == sizeof(handover)) {
		AUTO_BUFFER struct buffer preload = { 0 };

		launch.arena_variable = handover.arena_variable;
		launch.runtime_path = handover.runtime_path;

		AUTO_FREE char **environment =
			extend_environment(&launch, settings->argv, &preload);
		/* Yama lets only ancestors trace a process, and those that it names. */
		prctl(PR_SET_PTRACER, (long)handover.recorder);
		if (environment && write(channel, "", 1) == 1) {
			become_program(&launch, settings, environment, channel);
			/* The recorder waits for a static one to exec or to end. */
			if (!launch.program->is_static)
				recv(channel, &handover, sizeof(handover), MSG_WAITALL);
		}
	}
	_exit(EXIT_FAILURE);
}

/* By two forks, so that the program has no child which it does not know of. */
int step_aside(const struct launch *launch, const struct record_settings *settings,
               struct error *error)
{
	int channel[2];
	pid_t child = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel) < 0 ? -1 : fork();

	if (child < 0)
		return fail_errno(error, "cannot start the recorder");
	close(channel[child > 0]);
	if (child > 0) {
		waitpid(child, NULL, 0);
		await_handover(*launch, settings, channel[0]);
	}
	setsid();
	if ((child = fork()) > 0)
		_exit(0);
	return child < 0 ? fail_errno(error, "cannot start the recorder") : channel[1];
}

int launch_in_place(const struct launch *launch, pid_t pid, int channel, struct error *error)
{
	struct handover handover = { .recorder = getpid() };
	char is_ready;

	snprintf(handover.arena_variable, sizeof(handover.arena_variable), "%s",
	         launch->arena_variable);
	snprintf(handover.runtime_path, sizeof(handover.runtime_path), "%s", launch->runtime_path);
	if (write_all(channel, &handover, sizeof(handover)) < 0 || read(channel, &is_ready, 1) != 1)
		return fail(error, "process %d ended before it could run %s", pid, launch->path);
	if (await_exec(launch, pid, channel, error) < 0)
		return -1;
	close(channel);
	return 0;
}

/* The mark is a lock on one byte, whose offset is the id: so it goes when the recorder does. */
int mark_pending_end(const char *directory, pid_t program)
{
	int descriptor = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	fcntl(descriptor, F_OFD_SETLK,
	      &(struct flock){ .l_type = F_RDLCK, .l_start = program, .l_len = 1 });
	return descriptor;
}

void unmark_pending_end(int descriptor)
{
	fcntl(descriptor, F_OFD_SETLK, &(struct flock){ .l_type = F_UNLCK });
}

void await_pending_end(const char *directory)
{
	AUTO_CLOSE int descriptor = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	for (uint64_t deadline = monotonic_time() + PATIENCE; monotonic_time() < deadline;) {
		struct flock mark = { .l_type = F_WRLCK };

		if (fcntl(descriptor, F_OFD_GETLK, &mark) < 0 || mark.l_type == F_UNLCK ||
		    living_thread_of((pid_t)mark.l_start))
			return;
		usleep(MILLISECOND / MICROSECOND);
	}
}
