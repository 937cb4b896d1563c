#include "script/language.h"

#include <fcntl.h>
#include <poll.h>

const char *const callback_names[CALLBACK_COUNT] = { "uftrace_begin", "uftrace_entry",
	                                             "uftrace_exit", "uftrace_event",
	                                             "uftrace_end" };

bool output_is_closed(void)
{
	struct pollfd output = { .fd = STDOUT_FILENO };

	if (poll(&output, 1, 0) <= 0 || !(output.revents & (POLLERR | POLLHUP)))
		return false;

	AUTO_CLOSE int null = open("/dev/null", O_WRONLY | O_CLOEXEC);
	dup2(null, STDOUT_FILENO);
	return true;
}
