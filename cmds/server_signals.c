#include "server_signals.h"

#include <sys/signalfd.h>

int open_server_signals(sigset_t *old_mask, struct error *error)
{
	sigset_t awaited;

	sigemptyset(&awaited);
	sigaddset(&awaited, SIGINT);
	sigaddset(&awaited, SIGTERM);
	sigaddset(&awaited, SIGCHLD);
	signal(SIGCHLD, SIG_DFL);
	pthread_sigmask(SIG_BLOCK, &awaited, old_mask);

	int signals = signalfd(-1, &awaited, SFD_NONBLOCK | SFD_CLOEXEC);
	return signals < 0 ? fail_errno(error, "cannot wait for signals") : signals;
}
