/* Changing a recording that is in progress, from another process. */
#pragma once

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
