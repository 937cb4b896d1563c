/*
 * Sends blocks to `tracery recv`. While the program runs, nothing here waits for the network: what
 * it cannot take yet is queued, and chunks that find the queue full are dropped, with a note.
 */
#include <errno.h>
#include <libgen.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/units.h"
#include "write/store/kinds.h"
#include "write/store/wire.h"

#define PATIENCE (5 * SECOND) /* at the end, with a receiver that takes nothing */

enum {
	QUEUE_SIZE = 32 << 20,
	KERNEL_QUEUE_SIZE = 512 << 10,
};

struct sender {
	struct store store;
	const char *host, *port;
	int connection;
	struct buffer queue;
	size_t sent; /* of the queue */
	uint64_t queue_limit;

	bool is_dropping;
	uint64_t dropped_from, dropped_to;
	uint64_t dropped_calls;
};

static int fail_at_host(const struct sender *sender, const char *cause, struct error *error)
{
	return fail(error, "cannot send the trace to %s, port %s: %s", sender->host, sender->port,
	            cause);
}

static size_t queued_size(const struct sender *sender)
{
	return sender->queue.size - sender->sent;
}

static int read_answer(struct sender *sender, uint64_t patience, struct error *error)
{
	AUTO_BUFFER struct buffer text = { 0 };
	int kind = read_message(sender->connection, MAX_TEXT_MESSAGE, monotonic_time() + patience,
	                        &text, error);

	if (kind == MESSAGE_OK) {
		uint64_t bound = strtoull(buffer_text(&text), NULL, 10);

		sender->store.bound = bound ? MAX(bound, MIN_STORE_SIZE) : 0;
		return 0;
	}
	if (kind >= 0)
		fail(error, "the receiver says: %s", buffer_text(&text));
	return fail_at_host(sender, error->text, error);
}

/* Unasked, a receiver speaks only to say why it has given up. */
static int fail_with_answer(struct sender *sender, struct error *error)
{
	if (read_answer(sender, 0, error) == 0)
		fail_at_host(sender, "the receiver has answered out of turn", error);
	shutdown(sender->connection, SHUT_RDWR);
	return -1;
}

static int send_some(struct sender *sender, struct error *error)
{
	struct buffer *queue = &sender->queue;

	if (queue->failed)
		return fail_memory(error);
	if (!queued_size(sender))
		return 0;

	ssize_t count = send(sender->connection, queue->data + sender->sent, queued_size(sender),
	                     MSG_NOSIGNAL);
	if (count < 0)
		return errno == EAGAIN ? 0 : fail_with_answer(sender, error);
	sender->sent += (size_t)count;
	if (sender->sent >= queued_size(sender) / 4) {
		memmove(queue->data, queue->data + sender->sent, queued_size(sender));
		queue->size -= sender->sent;
		sender->sent = 0;
	}
	return 0;
}

/* Sends all that is queued, and waits for the receiver's word. */
static int ask(struct sender *sender, uint64_t patience, struct error *error)
{
	do {
		if (!wait_until_ready(sender->connection, POLLOUT, monotonic_time() + patience))
			return fail_at_host(sender, strerror(errno), error);
		if (send_some(sender, error) < 0)
			return -1;
	} while (queued_size(sender));

	return read_answer(sender, patience, error);
}

static void drop(struct sender *sender, const struct block_header *block)
{
	sender->dropped_from =
		MIN(sender->is_dropping ? sender->dropped_from : UINT64_MAX, block->first_time);
	sender->dropped_to = MAX(sender->dropped_to, block->last_time);
	sender->dropped_calls += block->call_count;
	sender->is_dropping = true;
}

static void queue_block(struct sender *sender, enum destination destination,
                        const struct block_header *block)
{
	put_message(&sender->queue, destination == TO_META ? MESSAGE_META : MESSAGE_CALLS, block,
	            block_size(block));
	sender->store.size += block_size(block);
	sender->store.call_count += block->call_count;
}

static int append(struct store *store, enum destination destination,
                  const struct block_header *block, struct error *error)
{
	struct sender *sender = (struct sender *)store;
	struct drop_note note;

	if (destination == TO_CALLS &&
	    (queued_size(sender) > sender->queue_limit || block_size(block) > MAX_BLOCK_MESSAGE)) {
		drop(sender, block);
		return send_some(sender, error);
	}
	if (queued_size(sender) > sender->queue_limit + MAX_BLOCK_MESSAGE)
		return fail_at_host(sender, "the receiver has stopped taking data", error);
	if (sender->is_dropping)
		queue_block(sender, TO_META,
		            drop_note(&note, sender->dropped_from, sender->dropped_to,
		                      "a slow network"));
	sender->is_dropping = false;
	queue_block(sender, destination, block);
	return send_some(sender, error);
}

static int tend(struct store *store, struct error *error)
{
	struct sender *sender = (struct sender *)store;

	if (wait_until_ready(sender->connection, POLLIN, 0))
		return fail_with_answer(sender, error);
	return send_some(sender, error);
}

static int finish(struct store *store, struct error *error)
{
	struct sender *sender = (struct sender *)store;
	AUTO_BUFFER struct buffer count = { 0 };

	put_message(&sender->queue, MESSAGE_DONE, NULL, 0);
	if (ask(sender, PATIENCE, error) < 0)
		return -1;
	if (!sender->dropped_to)
		return 0;
	put_grouped(&count, sender->dropped_calls);
	return fail(error, "%s calls were dropped, since %s took them more slowly than they came",
	            buffer_text(&count), sender->host);
}

static void free_sender(struct store *store)
{
	struct sender *sender = (struct sender *)store;

	close_descriptor_at(&sender->connection);
	buffer_free(&sender->queue);
	free(sender);
}

static int connect_to(const struct addrinfo *address)
{
	int connection = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	int cause = 0;

	if (connection < 0)
		return -1;
	if (connect(connection, address->ai_addr, address->ai_addrlen) < 0 &&
	    (errno != EINPROGRESS ||
	     !wait_until_ready(connection, POLLOUT,
	                       monotonic_time() + HANDSHAKE_SECONDS * SECOND) ||
	     getsockopt(connection, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){ sizeof(cause) }) <
	             0))
		cause = errno;
	if (!cause)
		return connection;
	close(connection);
	errno = cause;
	return -1;
}

static int connect_to_host(struct sender *sender, struct error *error)
{
	struct addrinfo *addresses;
	int status = getaddrinfo(sender->host, sender->port,
	                         &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &addresses);

	if (status != 0)
		return fail_at_host(sender, gai_strerror(status), error);
	for (const struct addrinfo *address = addresses; address && sender->connection < 0;
	     address = address->ai_next)
		sender->connection = connect_to(address);
	if (sender->connection < 0)
		fail(error, "%s; is 'tracery recv' listening there?", strerror(errno));
	freeaddrinfo(addresses);
	if (sender->connection < 0)
		return fail_at_host(sender, error->text, error);
	watch_peer(sender->connection);
	/* The rest waits in our queue, where it shows whether a slow network still moves. */
	setsockopt(sender->connection, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){ KERNEL_QUEUE_SIZE },
	           sizeof(int));
	return 0;
}

static int say_hello(struct sender *sender, const struct store_settings *settings,
                     struct error *error)
{
	AUTO_BUFFER struct buffer hello = { 0 };
	AUTO_FREE char *path = strdup(settings->directory);

	if (!path)
		return fail_memory(error);
	buffer_put_string(&hello, WIRE_GREETING);
	buffer_put_varint(&hello, settings->max_size);
	buffer_put_string(&hello, basename(path));
	if (check_trace_name(basename(path), error) < 0 ||
	    check_has_no_port("--host", sender->host, error) < 0 ||
	    connect_to_host(sender, error) < 0)
		return -1;
	put_message(&sender->queue, MESSAGE_HELLO, hello.data, hello.size);
	return ask(sender, HANDSHAKE_SECONDS * SECOND, error);
}

struct store *sender_open(const struct store_settings *settings, struct error *error)
{
	static const struct store_operations operations = {
		.append = append, .tend = tend, .finish = finish, .free = free_sender
	};
	struct sender *sender = malloc(sizeof(*sender));

	if (!sender) {
		fail_memory(error);
		return NULL;
	}
	*sender = (struct sender){
		.store.operations = &operations,
		.host = settings->host,
		.port = settings->port ? settings->port : DEFAULT_PORT,
		.connection = -1,
		.queue_limit = QUEUE_SIZE + settings->flight_size,
	};
	if (say_hello(sender, settings, error) == 0)
		return &sender->store;
	free_sender(&sender->store);
	return NULL;
}
