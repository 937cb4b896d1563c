/* The messages between `record --host` and `recv`. doc/remote.md specifies them. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#define WIRE_GREETING "tracery remote 1"

enum {
	MAX_TEXT_MESSAGE = 2048,
	MAX_BLOCK_MESSAGE = 64 << 20,
	HANDSHAKE_SECONDS = 10,
};

enum message_kind {
	MESSAGE_HELLO = 1,
	MESSAGE_META,
	MESSAGE_CALLS,
	MESSAGE_DONE,
	MESSAGE_OK,
	MESSAGE_FAILED,
};

/* A name from the network is one plain component of a path. */
int check_trace_name(const char *name, struct error *error);

/* Fails, with the options to give instead, for HOST:PORT and [ADDRESS]:PORT. */
int check_has_no_port(const char *option, const char *host, struct error *error);

void put_message(struct buffer *out, enum message_kind kind, const void *payload, size_t size);

/*
 * Returns the kind of the next message, which must come by the `deadline` of monotonic_time()
 * unless that is 0. Memory is taken as the bytes arrive, and not for what the sender announces.
 */
int read_message(int connection, size_t limit, uint64_t deadline, struct buffer *payload,
                 struct error *error);

/* False, with errno set, if the connection is not ready for `events` by the deadline. Of all
 * signals, only SIGINT and SIGTERM end the wait. */
bool wait_until_ready(int connection, short events, uint64_t deadline);

/* So that a peer that has vanished without a word is noticed, within about two minutes. */
void watch_peer(int connection);
