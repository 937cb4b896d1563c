#include "write/store/receiver.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/bytes.h"
#include "base/units.h"
#include "format/block.h"
#include "write/store/rotation.h"
#include "write/store/wire.h"

enum {
	MAX_NAMES_TRIED = 1000
};

struct receiver {
	int connection;
	struct reception *reception;
	struct buffer message;
	char *wanted_name;
	struct store_settings settings;
	struct store *store; /* opened for the first block, which under --flight may be far off */
};

static void answer(int connection, enum message_kind kind, const char *text)
{
	AUTO_BUFFER struct buffer message = { 0 };

	put_message(&message, kind, text, strlen(text));
	send(connection, message.data, message.size, MSG_NOSIGNAL | MSG_DONTWAIT);
}

void refuse_sender(int connection, const char *reason)
{
	answer(connection, MESSAGE_FAILED, reason);
}

static int read_hello(struct receiver *receiver, struct error *error)
{
	int kind = read_message(receiver->connection, MAX_TEXT_MESSAGE,
	                        monotonic_time() + HANDSHAKE_SECONDS * SECOND, &receiver->message,
	                        error);
	struct bytes hello = bytes_of(receiver->message.data, receiver->message.size);
	uint64_t *max_size = &receiver->settings.max_size;

	if (kind < 0)
		return -1;
	if (kind != MESSAGE_HELLO || !equals(bytes_string(&hello), WIRE_GREETING))
		return fail(error, "the sender does not speak '" WIRE_GREETING
		                   "'; use the same release on both sides");

	uint64_t wanted_size = bytes_varint(&hello);
	const char *name = bytes_string(&hello);
	if (check_trace_name(name, error) < 0)
		return -1;
	if (wanted_size && (!*max_size || wanted_size < *max_size))
		*max_size = MAX(wanted_size, MIN_STORE_SIZE);
	return (receiver->wanted_name = strdup(name)) ? 0 : fail_memory(error);
}

/* A link could lead out of the directory. */
static bool is_available(const char *name)
{
	struct stat status;
	struct error ignored;

	return (lstat(name, &status) < 0 || S_ISDIR(status.st_mode)) &&
	       rotation_check(name, &ignored) == 0;
}

/* The lock keeps two connections from choosing the same name. */
static int open_store(struct receiver *receiver, struct error *error)
{
	AUTO_CLOSE int parent = open(".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	char *name = receiver->reception->name;

	if (parent < 0 || flock(parent, LOCK_EX) < 0)
		return fail_errno(error, "cannot lock the directory for the traces");
	snprintf(name, NAME_MAX, "%s", receiver->wanted_name);
	for (int number = 2; number <= MAX_NAMES_TRIED && !is_available(name); number++)
		snprintf(name, NAME_MAX, "%s.%d", receiver->wanted_name, number);
	if (!is_available(name))
		return fail(error, "too many traces are named %s", receiver->wanted_name);
	receiver->settings.directory = name;
	return (receiver->store = store_open(&receiver->settings, error)) ? 0 : -1;
}

static bool is_sound_block(const struct buffer *message)
{
	struct block_header header;

	if (message->size < sizeof(header))
		return false;
	memcpy(&header, message->data, sizeof(header));
	block_seal(&header, message->data + sizeof(header), message->size - sizeof(header));
	return memcmp(&header, message->data, sizeof(header)) == 0 && header.kind != BLOCK_INDEX;
}

static int take_block(struct receiver *receiver, enum destination destination, struct error *error)
{
	if (!is_sound_block(&receiver->message))
		return fail(error, "a block was damaged on its way");
	if ((!receiver->store && open_store(receiver, error) < 0) ||
	    store_append(receiver->store, destination, (const void *)receiver->message.data,
	                 error) < 0)
		return -1;
	return store_tend(receiver->store, error);
}

static int take_blocks(struct receiver *receiver, struct error *error)
{
	for (;;) {
		int kind = read_message(receiver->connection, MAX_BLOCK_MESSAGE, 0,
		                        &receiver->message, error);

		if (kind < 0)
			return -1;
		if (kind == MESSAGE_DONE && receiver->store)
			return store_finish(receiver->store, error);
		if (kind != MESSAGE_META && kind != MESSAGE_CALLS)
			return fail(error, "a message has come out of turn");
		if (take_block(receiver, kind == MESSAGE_META ? TO_META : TO_CALLS, error) < 0)
			return -1;
	}
}

int receive_trace(int connection, uint64_t max_size, struct reception *reception,
                  struct error *error)
{
	struct receiver receiver = { connection, reception, .settings.max_size = max_size };

	*reception = (struct reception){ .directory = -1 };
	watch_peer(connection);

	int status = read_hello(&receiver, error);
	if (status == 0) {
		char bound[32];

		snprintf(bound, sizeof(bound), "%ju", (uintmax_t)receiver.settings.max_size);
		answer(connection, MESSAGE_OK, bound);
		status = take_blocks(&receiver, error);
	}
	if (status == 0)
		reception->directory = open(reception->name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (receiver.store) {
		reception->size = receiver.store->size;
		reception->call_count = receiver.store->call_count;
	} else {
		reception->name[0] = '\0';
	}
	store_free(receiver.store);
	answer(connection, status < 0 ? MESSAGE_FAILED : MESSAGE_OK, status < 0 ? error->text : "");
	buffer_free(&receiver.message);
	free(receiver.wanted_name);
	return status;
}
