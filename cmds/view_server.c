#include "view_server.h"

#include <errno.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/invoker.h"

#include "terminal.h"

enum {
	PORT = 9001,
	MAX_REQUEST = 16 << 10,
	PATIENCE = 30, /* seconds */
	MAX_CONNECTIONS = 64,
};

struct connection {
	int socket, file;
	struct sockaddr_in peer;
	char request[MAX_REQUEST];
};

static atomic_uint connection_count;

int server_listen(struct error *error)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
		                       .sin_port = htons(PORT),
		                       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (listener >= 0 &&
	    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) == 0 &&
	    bind(listener, (struct sockaddr *)&address, sizeof(address)) == 0 &&
	    listen(listener, MAX_CONNECTIONS) == 0)
		return listener;
	if (errno == EADDRINUSE)
		fail(error,
		     "%s is in use, and Perfetto's UI reads from no other port; end the other "
		     "'tracery view' or trace_processor, or run 'tracery dump -o trace.pftrace' "
		     "and open that file at %s",
		     SERVER_HOST, PERFETTO_ORIGIN);
	else
		fail_errno(error, "cannot listen on %s", SERVER_HOST);
	if (listener >= 0)
		close(listener);
	return -1;
}

/*
 * Returns the user who owns the peer's socket, or -1 if the table does not have it. The IPv6 table
 * works too, since its mapped addresses end with the same digits.
 */
static long owner_in(const char *table, const struct sockaddr_in *peer)
{
	FILE *file = fopen(table, "re");
	char line[256], near[16], far[16], owner[16] = "-1";

	snprintf(near, sizeof(near), "%08X:%04X ", peer->sin_addr.s_addr, ntohs(peer->sin_port));
	snprintf(far, sizeof(far), "%08X:%04X ", htonl(INADDR_LOOPBACK), PORT);
	while (file && fgets(line, sizeof(line), file)) {
		const char *rest = strstr(line, near);

		if (rest && (rest = strstr(rest + strlen(near), far)))
			sscanf(rest, "%*s %*s %*s %*s %*s %15s", owner);
	}
	if (file)
		fclose(file);
	return strtol(owner, NULL, 10);
}

/* A trace may hold secrets, and every user of the machine can reach the port. */
static bool is_own_user(const struct sockaddr_in *peer)
{
	struct invoker invoker;
	long owner = owner_in("/proc/net/tcp", peer);

	if (owner < 0)
		owner = owner_in("/proc/net/tcp6", peer);
	return owner == 0 || owner == geteuid() ||
	       (find_invoker(&invoker) && owner == invoker.user);
}

static bool read_request(struct connection *connection)
{
	for (size_t size = 0; !strstr(connection->request, "\r\n\r\n");) {
		ssize_t count = read(connection->socket, connection->request + size,
		                     MAX_REQUEST - 1 - size);

		if (count <= 0)
			return false;
		size += (size_t)count;
	}
	return true;
}

/* `name` includes the line break and the colon, as in "\nHost:". */
static bool header_is(const char *request, const char *name, const char *wanted)
{
	const char *value = strcasestr(request, name);

	if (!value)
		return false;
	value += strlen(name);
	value += strspn(value, " \t");
	return starts_with(value, wanted) && value[strlen(wanted)] == '\r';
}

/*
 * Refuses a request from another site's page, which shows in its Origin header, or in a foreign
 * host name that resolves to this address.
 */
static bool is_welcome(const char *request)
{
	return (header_is(request, "\nHost:", SERVER_HOST) ||
	        header_is(request, "\nHost:", "localhost:9001")) &&
	       (!strcasestr(request, "\nOrigin:") ||
	        header_is(request, "\nOrigin:", PERFETTO_ORIGIN));
}

static void send_head(const struct connection *connection, const char *status, off_t size)
{
	dprintf(connection->socket,
	        "HTTP/1.1 %s\r\n"
	        "Content-Length: %jd\r\n"
	        "Content-Type: application/octet-stream\r\n"
	        "X-Content-Type-Options: nosniff\r\n"
	        "Cross-Origin-Resource-Policy: same-origin\r\n"
	        "Access-Control-Allow-Origin: " PERFETTO_ORIGIN "\r\n"
	        "Access-Control-Allow-Private-Network: true\r\n"
	        "Cache-Control: no-store\r\n"
	        "Connection: close\r\n\r\n",
	        status, (intmax_t)size);
}

static void answer(const struct connection *connection)
{
	const char *request = connection->request;
	bool wants_body = starts_with(request, "GET " SERVED_PATH " ");
	struct stat file;

	if (!is_own_user(&connection->peer)) {
		tell("refused a request that did not come from your user");
		send_head(connection, "403 Forbidden", 0);
	} else if (!is_welcome(request)) {
		send_head(connection, "403 Forbidden", 0);
	} else if (starts_with(request, "OPTIONS " SERVED_PATH " ")) {
		send_head(connection, "200 OK", 0);
	} else if ((wants_body || starts_with(request, "HEAD " SERVED_PATH " ")) &&
	           fstat(connection->file, &file) == 0) {
		send_head(connection, "200 OK", file.st_size);
		for (off_t sent = 0; wants_body && sent < file.st_size;)
			wants_body = sendfile(connection->socket, connection->file, &sent,
			                      (size_t)(file.st_size - sent)) > 0;
	} else {
		send_head(connection, "404 Not Found", 0);
	}
}

static void end_connection(struct connection *connection)
{
	close(connection->socket);
	free(connection);
	connection_count--;
}

static void *serve(void *argument)
{
	struct connection *connection = argument;
	struct timeval patience = { .tv_sec = PATIENCE };

	setsockopt(connection->socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	setsockopt(connection->socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	if (read_request(connection))
		answer(connection);
	end_connection(connection);
	return NULL;
}

/* Each connection gets a thread, since browsers open connections that they leave idle. */
void server_accept(int listener, int file)
{
	struct connection *connection = calloc(1, sizeof(*connection));
	socklen_t size = sizeof(connection->peer);
	pthread_t thread;

	if (!connection)
		return;
	connection->file = file;
	connection->socket =
		accept4(listener, (struct sockaddr *)&connection->peer, &size, SOCK_CLOEXEC);
	if (connection_count++ < MAX_CONNECTIONS && connection->socket >= 0 &&
	    pthread_create(&thread, NULL, serve, connection) == 0)
		pthread_detach(thread);
	else
		end_connection(connection);
}
