/* Changing a recording that is in progress, from another process. */
#pragma once

#include <poll.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/error.h"

enum control_part {
	CONTROL_ON = 1 << 0,
	CONTROL_OFF = 1 << 1,
	CONTROL_DEPTH = 1 << 2,
	CONTROL_TIME = 1 << 3,
};

/* Strings follow it: the command line, and for each pattern option its letter and its items. */
struct control_request {
	uint32_t parts;
	uint32_t match_style;
	uint64_t depth, min_time;
};

enum {
	NO_RECORDING = 1
};

/*
 * `pid` is the recorder's, or that of a process that it records. Returns once the change is made,
 * with a line in `warnings` for each; or returns NO_RECORDING.
 */
int control_send(pid_t pid, const struct buffer *request, struct buffer *warnings,
                 struct error *error);

/* The recorder's end, which struct recorder holds. A descriptor that is not open is -1. */
struct control_server {
	ARRAY(struct pollfd) listeners;
	ARRAY(pid_t) names; /* of those */
	int caller;         /* has connected, and not yet sent its request */
	int client;         /* has sent its request, and waits until the change is made */
	uint64_t next_listen, called_at;
	struct buffer reply;   /* for the client: a line for each warning may be added */
	struct buffer changes; /* all so far, as `info` shows them */
};

/* Adds a name. False if another recorder has it. */
bool control_listen(struct control_server *server, pid_t name);
void control_drop_name(struct control_server *server, pid_t name);

/* The listener of that name, or else the first; or -1. */
int control_listener_for(const struct control_server *server, pid_t name);

/* Returns whether a request has come. Its client then waits for an answer or a refusal. */
bool control_receive(struct control_server *server, uint64_t now, struct buffer *message);
void control_refuse(struct control_server *server, const char *text);

/* Lets the client go, if there is one. */
void control_answer(struct control_server *server, bool was_ptrace_refused);
void control_close(struct control_server *server);
