#include "write/store/wire.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>

#include "base/units.h"

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_+.-"

enum {
	MAX_NAME_LENGTH = 200,
	READ_STEP = 256 << 10,
	IDLE_SECONDS = 30,
	SECONDS_BETWEEN_PROBES = 10,
};

struct message_header {
	uint32_t kind, size;
};

int check_trace_name(const char *name, struct error *error)
{
	size_t length = strspn(name, NAME_LETTERS);

	if (length && length <= MAX_NAME_LENGTH && !name[length] && !strchr(".-", name[0]))
		return 0;
	return fail(
		error,
		"a trace that is sent needs a name (-d) of at most %d ASCII letters, digits and "
		"_+.-, with no . or - first",
		MAX_NAME_LENGTH);
}

int check_has_no_port(const char *option, const char *host, struct error *error)
{
	const char *colon = strrchr(host, ':');
	uint64_t port;

	if (!colon || colon == host || !parse_count(colon + 1, 0, UINT16_MAX, &port))
		return 0;

	bool has_brackets = host[0] == '[' && colon[-1] == ']';
	const char *start = host + has_brackets, *end = colon - has_brackets;
	if (!has_brackets && strchr(host, ':') != colon)
		return 0; /* an IPv6 address */
	return fail(error, "%s '%s': the port has an option of its own; write %s %.*s --port %s",
	            option, host, option, (int)(end - start), start, colon + 1);
}

void put_message(struct buffer *out, enum message_kind kind, const void *payload, size_t size)
{
	const struct message_header header = { kind, (uint32_t)size };

	buffer_put(out, &header, sizeof(header));
	buffer_put(out, payload, size);
}

bool wait_until_ready(int connection, short events, uint64_t deadline)
{
	uint64_t left = deadline - MIN(monotonic_time(), deadline);
	struct timespec patience = { (time_t)(left / SECOND), (long)(left % SECOND) };
	sigset_t deferred;

	sigfillset(&deferred);
	sigdelset(&deferred, SIGINT);
	sigdelset(&deferred, SIGTERM);

	int count = ppoll(&(struct pollfd){ .fd = connection, .events = events }, 1, &patience,
	                  &deferred);
	if (count == 0)
		errno = ETIMEDOUT;
	return count > 0;
}

static int read_bytes(int connection, size_t size, uint64_t deadline, struct buffer *bytes,
                      struct error *error)
{
	for (bytes->size = 0; bytes->size < size;) {
		size_t step = MIN(size - bytes->size, READ_STEP);

		if (!buffer_reserve(bytes, step))
			return fail_memory(error);

		ssize_t count = !deadline || wait_until_ready(connection, POLLIN, deadline)
		                        ? read(connection, bytes->data + bytes->size, step)
		                        : -1;
		if (count <= 0)
			return fail(error, "%s",
			            count ? strerror(errno) : "the connection was closed");
		bytes->size += (size_t)count;
	}
	return 0;
}

int read_message(int connection, size_t limit, uint64_t deadline, struct buffer *payload,
                 struct error *error)
{
	struct message_header header;

	if (read_bytes(connection, sizeof(header), deadline, payload, error) < 0)
		return -1;
	memcpy(&header, payload->data, sizeof(header));
	if (header.kind < MESSAGE_HELLO || header.kind > MESSAGE_FAILED)
		return fail(error, "the other side does not speak tracery's protocol");
	if (header.size > limit)
		return fail(error, "a message of %u bytes is over the limit of %zu", header.size,
		            limit);
	return read_bytes(connection, header.size, deadline, payload, error) < 0 ? -1
	                                                                         : (int)header.kind;
}

void watch_peer(int connection)
{
	setsockopt(connection, SOL_SOCKET, SO_KEEPALIVE, &(int){ true }, sizeof(int));
	setsockopt(connection, IPPROTO_TCP, TCP_KEEPIDLE, &(int){ IDLE_SECONDS }, sizeof(int));
	setsockopt(connection, IPPROTO_TCP, TCP_KEEPINTVL, &(int){ SECONDS_BETWEEN_PROBES },
	           sizeof(int));
}
