/* The socket has an abstract name, so nothing stays behind. Each side checks who the other is. */
#include "record/service/control.h"

#include <errno.h>
#include <stdio.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/units.h"
#include "process/proc.h"

#define LISTEN_INTERVAL (10 * MILLISECOND)
#define PATIENCE_WITH_CALLERS (10 * SECOND)
#define PATIENCE_WITH_ORPHANS (10 * SECOND)

enum {
	MAX_MESSAGE_SIZE = 128 << 10,
	SECONDS_FOR_AN_ANSWER = 30,
	DONE = '+',
	FAILED = '-',
};

static int use_name(int descriptor, pid_t name, bool listens)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int length = snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1,
	                      "tracery-control-1/%d", name);
	socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);

	return listens ? bind(descriptor, (struct sockaddr *)&address, size)
	               : connect(descriptor, (struct sockaddr *)&address, size);
}

static struct ucred other_end(int descriptor)
{
	struct ucred peer = { .uid = (uid_t)-1 };

	getsockopt(descriptor, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
	return peer;
}

/* Ends it with a zero byte. */
static bool receive(int descriptor, struct buffer *message)
{
	ssize_t size = buffer_reserve(message, MAX_MESSAGE_SIZE)
	                       ? recv(descriptor, message->data, MAX_MESSAGE_SIZE, MSG_DONTWAIT)
	                       : -1;
	message->size = (size_t)MAX(size, 0);
	buffer_text(message);
	return size > 0;
}

/* A daemon is no longer the recorder's descendant, but still has the arena that it made. */
static bool connect_to_maker_of_arena(int descriptor, pid_t pid)
{
	struct mappings mappings = { 0 };
	struct shmid_ds segment;
	bool is_connected = false;

	mappings_read(&mappings, living_thread_of(pid));
	FOR_EACH(mapping, &mappings.list)
		is_connected =
			is_connected || (starts_with(mapping->name, "/SYSV") &&
		                         shmctl((int)mapping->inode, IPC_STAT, &segment) == 0 &&
		                         use_name(descriptor, segment.shm_cpid, false) == 0);
	mappings_free(&mappings);
	return is_connected;
}

/* A recorder that has started the program listens under its own id. */
static bool connect_to_recorder_of(int descriptor, pid_t pid)
{
	AUTO_BUFFER struct buffer status = { 0 };

	for (; pid && read_proc_file(&status, pid, "status");
	     pid = (pid_t)status_number(&status, "PPid"))
		if (use_name(descriptor, (pid_t)status_number(&status, "Tgid"), false) == 0)
			return true;
	return false;
}

int control_send(pid_t pid, const struct buffer *request, struct buffer *warnings,
                 struct error *error)
{
	AUTO_CLOSE int descriptor = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	AUTO_BUFFER struct buffer reply = { 0 };

	if (request->size > MAX_MESSAGE_SIZE)
		return fail(error, "the options are longer than %d KB; send them in parts",
		            MAX_MESSAGE_SIZE >> 10);
	if (!connect_to_recorder_of(descriptor, pid) && !connect_to_maker_of_arena(descriptor, pid))
		return NO_RECORDING;
	if (geteuid() != 0 && other_end(descriptor).uid != geteuid())
		return fail(error,
		            "the recording of process %d belongs to user %u; change it as that "
		            "user, or as root",
		            pid, other_end(descriptor).uid);
	if (send(descriptor, request->data, request->size, MSG_NOSIGNAL) < 0 ||
	    !is_readable(descriptor, SECONDS_FOR_AN_ANSWER * 1000) || !receive(descriptor, &reply))
		return fail(error, "the recorder of process %d has ended, or does not answer", pid);
	if (*reply.data != DONE)
		return fail(error, "%s", buffer_text(&reply) + 1);
	buffer_put_text(warnings, buffer_text(&reply) + 1);
	return 0;
}

/* A recorder that is killed may leave a child that finishes a change, and has the name until then.
 */
static void await_orphan(pid_t name)
{
	AUTO_CLOSE int descriptor =
		socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (use_name(descriptor, name, false) == 0 && !is_living(other_end(descriptor).pid))
		is_readable(descriptor, (int)(PATIENCE_WITH_ORPHANS / MILLISECOND));
}

static size_t position_of(const struct control_server *server, pid_t name)
{
	size_t position = 0;

	while (position < server->names.count && server->names.items[position] != name)
		position++;
	return position;
}

int control_listener_for(const struct control_server *server, pid_t name)
{
	return server->names.count
	               ? server->listeners.items[position_of(server, name) % server->names.count].fd
	               : -1;
}

void control_drop_name(struct control_server *server, pid_t name)
{
	size_t position = position_of(server, name);

	if (position == server->names.count)
		return;
	close(server->listeners.items[position].fd);
	server->listeners.items[position] = server->listeners.items[--server->listeners.count];
	server->names.items[position] = server->names.items[--server->names.count];
}

bool control_listen(struct control_server *server, pid_t name)
{
	if (position_of(server, name) < server->names.count)
		return true;
	await_orphan(name);

	int descriptor = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (use_name(descriptor, name, true) == 0 && listen(descriptor, SOMAXCONN) == 0 &&
	    ARRAY_RESERVE(&server->names, server->names.count + 1) &&
	    ARRAY_PUSH(&server->listeners, (struct pollfd){ descriptor, POLLIN, 0 })) {
		server->names.items[server->names.count++] = name;
		return true;
	}

	bool is_taken = errno == EADDRINUSE;
	close_descriptor_at(&descriptor);
	return !is_taken;
}

static void reply(struct control_server *server)
{
	send(server->client, server->reply.data, server->reply.size, MSG_NOSIGNAL | MSG_DONTWAIT);
	close(server->client);
	server->client = -1;
}

void control_refuse(struct control_server *server, const char *text)
{
	server->reply.size = 0;
	buffer_printf(&server->reply, "%c%s", FAILED, text);
	reply(server);
}

static bool is_allowed(int descriptor)
{
	uid_t user = other_end(descriptor).uid;

	return user == 0 || user == geteuid();
}

/* On a busy machine a request can come long after its connection. The rings cannot wait for it. */
static bool take_client(struct control_server *server, uint64_t now)
{
	if (server->caller < 0 && poll(server->listeners.items, server->listeners.count, 0) > 0) {
		FOR_EACH(listener, &server->listeners)
			if (listener->revents && server->caller < 0)
				server->caller = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC);
		server->called_at = now;
	}
	if (server->caller < 0 || (is_allowed(server->caller) && !is_readable(server->caller, 0) &&
	                           now - server->called_at < PATIENCE_WITH_CALLERS))
		return false;
	server->client = server->caller;
	server->caller = -1;
	return true;
}

bool control_receive(struct control_server *server, uint64_t now, struct buffer *message)
{
	if (!server->names.count || server->client >= 0 || now < server->next_listen)
		return false;
	server->next_listen = now + LISTEN_INTERVAL;
	if (!take_client(server, now))
		return false;
	server->reply.size = 0;
	buffer_put_byte(&server->reply, DONE);
	if (!is_allowed(server->client))
		control_refuse(server, "the recording belongs to another user");
	else if (!receive(server->client, message))
		control_refuse(server, "the request came too late; try again");
	return server->client >= 0;
}

void control_answer(struct control_server *server, bool was_ptrace_refused)
{
	if (server->client >= 0 && was_ptrace_refused)
		control_refuse(server,
		               "the recorder has the new rules, but may not stop the program "
		               "with ptrace, so the hooks stay as they were; "
		               "end any debugger that is attached, and send the change again");
	else if (server->client >= 0)
		reply(server);
}

void control_close(struct control_server *server)
{
	FOR_EACH(listener, &server->listeners)
		close(listener->fd);
	free(server->listeners.items);
	free(server->names.items);
	close_descriptor_at(&server->client);
	close_descriptor_at(&server->caller);
	buffer_free(&server->reply);
	buffer_free(&server->changes);
	*server = (struct control_server){ .caller = -1, .client = -1 };
}
