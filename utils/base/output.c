#include "base/output.h"

#include <errno.h>
#include <poll.h>

int write_all(int descriptor, const void *data, size_t size)
{
	for (const char *next = data; size > 0;) {
		ssize_t written = write(descriptor, next, size);

		if (written >= 0) {
			next += written;
			size -= (size_t)written;
		} else if (errno == EAGAIN) {
			poll(&(struct pollfd){ .fd = descriptor, .events = POLLOUT }, 1, -1);
		} else if (errno != EINTR) {
			return -1;
		}
	}
	return 0;
}

bool output_flush(struct output *output)
{
	if (output->text.size && output->before_write)
		output->before_write(output->descriptor);
	if (!output->error && output->text.failed)
		output->error = ENOMEM;
	if (!output->error &&
	    write_all(output->descriptor, output->text.data, output->text.size) < 0)
		output->error = errno;
	output->text.size = 0;
	return !output->error;
}
