/* Each connection gets a process of its own, so that no sender can hold up or harm another. */
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/invoker.h"
#include "base/path_end.h"
#include "base/units.h"
#include "commands.h"
#include "server_signals.h"
#include "terminal.h"
#include "write/store/receiver.h"
#include "write/store/wire.h"

enum {
	MAX_CONNECTIONS = 64
};

struct server {
	const struct store_settings *settings;
	int listener, signals;
	sigset_t original_mask;
	size_t connection_count;
};

static void put_address(struct buffer *out, int socket, __typeof__(getsockname) get_name)
{
	struct sockaddr_storage address;
	socklen_t size = sizeof(address);
	char host[NI_MAXHOST] = "?", port[NI_MAXSERV] = "?";

	if (get_name(socket, (struct sockaddr *)&address, &size) == 0)
		getnameinfo((struct sockaddr *)&address, size, host, sizeof(host), port,
		            sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV);
	buffer_printf(out, strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, port);
}

/*
 * The sender chose the trace's name, so the shell gets the path of a descriptor and never that
 * name.
 */
static void run_command(const char *command, int directory)
{
	char path[32];

	snprintf(path, sizeof(path), "/dev/fd/%d", directory);
	setenv("TRACERY_DATA", path, true);
	fcntl(directory, F_SETFD, 0);

	int status = system(command); /* NOLINT(cert-env33-c): the user asks for a shell */
	if (status != 0)
		tell_formatted("--run-cmd has failed with %s %d",
		               WIFSIGNALED(status) ? "signal" : "status",
		               WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
}

static void serve_sender(const struct store_settings *settings, int connection)
{
	AUTO_BUFFER struct buffer line = { 0 };
	struct reception reception;
	struct error error;

	put_address(&line, connection, getpeername);

	bool is_whole = receive_trace(connection, settings->max_size, &reception, &error) == 0;
	close(connection);
	if (reception.name[0]) {
		buffer_put_text(&line, " sent ");
		put_grouped(&line, reception.call_count);
		buffer_put_text(&line, " calls, ");
		put_size(&line, reception.size);
		buffer_printf(&line, " in %s%s", reception.name,
		              is_whole ? "" : ", which is incomplete");
	}
	if (!is_whole)
		buffer_printf(&line, ": %s", error.text);
	tell(buffer_text(&line));
	if (is_whole && settings->command)
		run_command(settings->command, reception.directory);
}

static void accept_sender(struct server *server)
{
	AUTO_CLOSE int connection = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC);
	struct error refusal;

	if (connection < 0)
		return;

	pid_t child = server->connection_count < MAX_CONNECTIONS ? fork() : (errno = EBUSY, -1);
	if (child == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		close(server->listener);
		sigprocmask(SIG_SETMASK, &server->original_mask, NULL);
		serve_sender(server->settings, connection);
		_exit(EXIT_SUCCESS);
	}
	if (child > 0) {
		server->connection_count++;
		return;
	}
	fail_errno(&refusal, "cannot take another sender beside %zu (the limit is %d)",
	           server->connection_count, MAX_CONNECTIONS);
	refuse_sender(connection, refusal.text);
	tell(refusal.text);
}

static int serve(struct server *server, struct error *error)
{
	for (;;) {
		struct pollfd sources[] = { { .fd = server->signals, .events = POLLIN },
			                    { .fd = server->listener, .events = POLLIN } };
		struct signalfd_siginfo caught;

		if (poll(sources, COUNT_OF(sources), -1) < 0 && errno != EINTR)
			return fail_errno(error, "cannot wait for senders");
		if (read(server->signals, &caught, sizeof(caught)) > 0 &&
		    caught.ssi_signo != SIGCHLD)
			return 0;
		while (server->connection_count && waitpid(-1, NULL, WNOHANG) > 0)
			server->connection_count--;
		accept_sender(server);
	}
}

static int listen_on(const char *host, const char *port, struct error *error)
{
	if (check_has_no_port("--bind", host, error) < 0)
		return -1;

	struct addrinfo *address;
	int status =
		getaddrinfo(host, port, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &address);

	if (status != 0)
		return fail(error, "--bind '%s': %s", host, gai_strerror(status));

	int listener = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (listener < 0 ||
	    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){ true }, sizeof(int)) < 0 ||
	    bind(listener, address->ai_addr, address->ai_addrlen) < 0 ||
	    listen(listener, SOMAXCONN) < 0) {
		fail_errno(error, "cannot listen on %s, port %s (--bind and --port name others)",
		           host, port);
		close_descriptor_at(&listener);
		listener = -1;
	}
	freeaddrinfo(address);
	return listener;
}

static bool enter_directory(const char *path)
{
	AUTO_PATH_END struct path_end end;

	if (path_end_find(&end, path, FOLLOW_LAST_LINK) < 0)
		return false;

	AUTO_CLOSE int directory = end.exists ? path_end_open(&end, O_PATH | O_DIRECTORY)
	                                      : open_own_directory(end.directory, end.name);
	return directory >= 0 && fchdir(directory) == 0 && access(".", W_OK) == 0;
}

int run_recv(const struct options *options, struct error *error)
{
	const struct store_settings *settings = &options->record.store;
	const char *parent = options->directory ? options->directory : ".";
	AUTO_CLOSE int listener =
		listen_on(settings->bind_address ? settings->bind_address : DEFAULT_BIND_ADDRESS,
	                  settings->port ? settings->port : DEFAULT_PORT, error);
	struct server server = { .settings = settings, .listener = listener };
	AUTO_BUFFER struct buffer line = { 0 };

	if (listener < 0)
		return -1;
	if (!enter_directory(parent))
		return fail(error, "cannot put traces in %s (-d names another place): %s", parent,
		            path_end_strerror(errno));

	AUTO_CLOSE int signals = open_server_signals(&server.original_mask, error);
	if ((server.signals = signals) < 0)
		return -1;
	buffer_put_text(&line, "listening on ");
	put_address(&line, listener, getsockname);
	tell(buffer_text(&line));
	if (settings->host)
		tell("--host is for the sender; --bind says where recv listens");
	return serve(&server, error);
}
