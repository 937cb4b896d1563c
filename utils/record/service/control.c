/* The socket has an abstract name, so nothing stays behind. Each side checks who the other is. */
#include "record/service/control.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/units.h"
#include "plan/registration.h"
#include "record/proc.h"
#include "record/recorder.h"

#define LISTEN_INTERVAL (10 * MILLISECOND)
#define PATIENCE_WITH_ORPHANS (10 * SECOND)

enum {
	LARGEST_MESSAGE = 128 << 10,
	SECONDS_FOR_AN_ANSWER = 30,
	MICROSECONDS_FOR_A_REQUEST = 200000,
	DONE = '+',
	FAILED = '-',
	FIXED_AT_START = ACTION_VALUES | ACTION_CALLSITE | ACTION_RECOVER | ACTION_READ,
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
static bool receive(int descriptor, struct buffer *message, struct timeval patience)
{
	setsockopt(descriptor, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));

	ssize_t size = buffer_reserve(message, LARGEST_MESSAGE)
	                       ? recv(descriptor, message->data, LARGEST_MESSAGE, 0)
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

	if (request->size > LARGEST_MESSAGE)
		return fail(error, "the options are longer than %d KB; send them in parts",
		            LARGEST_MESSAGE >> 10);
	if (!connect_to_recorder_of(descriptor, pid) && !connect_to_maker_of_arena(descriptor, pid))
		return NO_RECORDING;
	if (geteuid() != 0 && other_end(descriptor).uid != geteuid())
		return fail(error,
		            "the recording of process %d belongs to user %u; change it as that "
		            "user, or as root",
		            pid, other_end(descriptor).uid);
	if (send(descriptor, request->data, request->size, MSG_NOSIGNAL) < 0 ||
	    !receive(descriptor, &reply, (struct timeval){ SECONDS_FOR_AN_ANSWER, 0 }))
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
		poll(&(struct pollfd){ descriptor, POLLIN, 0 }, 1,
		     (int)(PATIENCE_WITH_ORPHANS / MILLISECOND));
}

bool control_listen(struct recorder *recorder, pid_t name)
{
	await_orphan(name);

	int descriptor = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (use_name(descriptor, name, true) == 0 && listen(descriptor, SOMAXCONN) == 0) {
		recorder->steering.listener = descriptor;
		return true;
	}

	bool is_taken = errno == EADDRINUSE;
	close_descriptor_at(&descriptor);
	return !is_taken;
}

static int add_patterns(struct filter *filter, const struct control_request *request,
                        struct bytes rest, struct error *error)
{
	if (request->match_style > MATCH_SIMPLE)
		return fail(error, "the request makes no sense");
	filter->style = request->match_style;
	while (bytes_left(&rest)) {
		const char *item = bytes_string(&rest);

		if (rest.failed || !*item || !strchr("FNCHT", *item))
			return fail(error, "only -F, -N, -C, -H, -T, -D, -t and --trace can change "
			                   "a recording in progress");
		if (filter_add(filter, *item, item + 1, error) < 0)
			return -1;
	}
	return 0;
}

/* On a filter of its own, so that a mistake changes nothing. */
static int check_patterns(const struct control_request *request, struct bytes patterns,
                          struct error *error)
{
	struct filter trial;

	filter_init(&trial);

	int result = add_patterns(&trial, request, patterns, error);
	if (result == 0 && (trial.actions & FIXED_AT_START))
		result = fail(error, "arguments, callsite, recover and read are fixed when a "
		                     "recording starts; record again with them");
	filter_free(&trial);
	return result;
}

static void switch_as_asked(struct recorder *recorder, uint32_t parts)
{
	uint32_t *state = &recorder->arena.header->is_off;

	if (parts & CONTROL_OFF)
		__sync_bool_compare_and_swap(state, TRACING_ON, TRACING_OFF);
	if (parts & CONTROL_ON)
		release_waiters(state);
	if (parts & (CONTROL_ON | CONTROL_OFF))
		events_note_switch(&recorder->events, parts & CONTROL_OFF,
		                   clock_now(&recorder->clock));
}

static void note_change(struct recorder *recorder, const char *command_line)
{
	struct buffer *changes = &recorder->steering.changes;

	buffer_put_text(changes, changes->size ? "; at " : "at ");
	put_timestamp(changes, clock_now(&recorder->clock));
	buffer_printf(changes, ": %s", command_line);
	write_info(recorder->trace, (const char *[]){ "changes", buffer_text(changes) }, 1);
}

static int apply(struct recorder *recorder, struct bytes message, struct error *error)
{
	struct filter *filter = recorder->planner.settings.filter;
	struct bytes fixed = bytes_take(&message, sizeof(struct control_request));
	const char *command_line = bytes_string(&message);
	size_t first_new = filter->triggers.count;
	struct control_request request;

	if (message.failed)
		return fail(error, "the request makes no sense");
	memcpy(&request, fixed.next, sizeof(request));
	if (check_patterns(&request, message, error) < 0)
		return -1;

	/* What has happened so far is judged by the old rules. */
	FOR_EACH(task, &recorder->tasks)
		drain_task(*task, UINT64_MAX);
	if (add_patterns(filter, &request, message, error) < 0)
		return -1;
	if (request.parts & CONTROL_DEPTH)
		filter->root.levels_left = (uint32_t)request.depth;
	if (request.parts & CONTROL_TIME)
		filter->root.min_time = request.min_time;
	judge_functions_again(&recorder->planner);
	filter_settle(filter);
	recorder_filter_anew(recorder);
	switch_as_asked(recorder, request.parts);
	steering_take_over(recorder);
	recorder->steering.rules_revision = ++recorder->steering.revision;
	recorder->steering.was_refused = false;
	note_change(recorder, command_line);
	for (struct trigger *trigger = filter->triggers.items + first_new;
	     trigger < filter->triggers.items + filter->triggers.count; trigger++) {
		if (!trigger->match_count) {
			put_unmatched_in_recording(&recorder->steering.reply, recorder, trigger);
			buffer_put_byte(&recorder->steering.reply, '\n');
		}
		trigger->match_count++; /* so the recorder does not say it again */
	}
	return 0;
}

static void reply(struct steering *steering)
{
	send(steering->client, steering->reply.data, steering->reply.size,
	     MSG_NOSIGNAL | MSG_DONTWAIT);
	close(steering->client);
	steering->client = -1;
}

static void reply_with_failure(struct steering *steering, const char *text)
{
	steering->reply.size = 0;
	buffer_printf(&steering->reply, "%c%s", FAILED, text);
	reply(steering);
}

void control_serve(struct recorder *recorder)
{
	struct steering *steering = &recorder->steering;
	uint64_t now = clock_now(&recorder->clock);
	AUTO_BUFFER struct buffer message = { 0 };
	struct error error;

	if (steering->listener < 0 || steering->client >= 0 || now < steering->next_listen)
		return;
	steering->next_listen = now + LISTEN_INTERVAL;
	if ((steering->client = accept4(steering->listener, NULL, NULL, SOCK_CLOEXEC)) < 0)
		return;
	steering->reply.size = 0;
	buffer_put_byte(&steering->reply, DONE);

	uid_t user = other_end(steering->client).uid;
	if (user != 0 && user != geteuid())
		reply_with_failure(steering, "the recording belongs to another user");
	else if (!receive(steering->client, &message,
	                  (struct timeval){ 0, MICROSECONDS_FOR_A_REQUEST }))
		reply_with_failure(steering, "the request came too late; try again");
	else if (apply(recorder, bytes_of(message.data, message.size), &error) < 0)
		reply_with_failure(steering, error.text);
}

void control_answer(struct recorder *recorder)
{
	struct steering *steering = &recorder->steering;

	if (steering->client >= 0 && steering->was_refused)
		reply_with_failure(steering,
		                   "the recorder has the new rules, but may not stop the program "
		                   "with ptrace, so the hooks stay as they were; "
		                   "end any debugger that is attached, and send the change again");
	else if (steering->client >= 0)
		reply(steering);
}

void control_close(struct recorder *recorder)
{
	struct steering *steering = &recorder->steering;

	close_descriptor_at(&steering->listener);
	close_descriptor_at(&steering->client);
	steering->listener = steering->client = -1;
	buffer_free(&steering->reply);
	buffer_free(&steering->changes);
}
