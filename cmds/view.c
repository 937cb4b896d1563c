#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "commands.h"
#include "dump.h"
#include "server_signals.h"
#include "terminal.h"
#include "view_server.h"

#define PAGE_ADDRESS PERFETTO_ORIGIN "/#!/?url=" SERVED_ADDRESS

/* Without a display, xdg-open would start a text browser, which cannot show the UI. */
#define OPEN_BROWSER                                                                               \
	"[ -n \"$BROWSER$DISPLAY$WAYLAND_DISPLAY\" ] && "                                          \
	"exec ${BROWSER:-xdg-open} \"$0\" </dev/null >/dev/null 2>&1"

/* The browser gets a session of its own, so that it survives our Ctrl-C. */
static void start_browser(void)
{
	posix_spawnattr_t attributes;
	sigset_t none;

	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
	posix_spawn(NULL, "/bin/sh", NULL, &attributes,
	            (char *[]){ "sh", "-c", OPEN_BROWSER, PAGE_ADDRESS, NULL }, environ);
	posix_spawnattr_destroy(&attributes);
}

/* Returns false if the signal asks the server to stop. */
static bool take_signal(int signals)
{
	struct signalfd_siginfo signal;
	int ending;

	if (read(signals, &signal, sizeof(signal)) < 0 || signal.ssi_signo != SIGCHLD)
		return false;
	if (waitpid((pid_t)signal.ssi_pid, &ending, WNOHANG) > 0 && ending != 0)
		tell("found no browser; open that address in one. From another machine, first run "
		     "'ssh -L 9001:" SERVER_HOST " HOST' there");
	return true;
}

static int serve(int listener, int file, struct error *error)
{
	AUTO_CLOSE int signals = open_server_signals(NULL, error);
	struct pollfd sources[] = { { signals, POLLIN, 0 }, { listener, POLLIN, 0 } };

	if (signals < 0)
		return -1;
	tell("serving the trace to Perfetto's UI until Ctrl-C; it stays on this machine");
	dprintf(STDOUT_FILENO, "%s\n", PAGE_ADDRESS);
	start_browser();
	signal(SIGPIPE, SIG_IGN);
	for (;;) {
		if (poll(sources, COUNT_OF(sources), -1) <= 0)
			continue;
		if (sources[0].revents && !take_signal(signals))
			return 0;
		if (sources[1].revents)
			server_accept(listener, file);
	}
}

int run_view(const struct options *options, struct error *error)
{
	AUTO_CLOSE int listener = server_listen(error);
	char path[32];

	if (listener < 0)
		return -1;

	/* Never closed, since threads may be sending it until the process ends. */
	int file = memfd_create("trace.pftrace", MFD_CLOEXEC);
	if (file < 0)
		return fail_errno(error, "cannot make room for the export");
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	if (export_as(find_dump_format("perfetto", NULL, error), path, options, error) < 0)
		return -1;
	return serve(listener, file, error);
}
