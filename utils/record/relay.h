/*
 * A small process that passes the recorder's signals on to the program.
 *
 * Nothing in a signal tells whether it was sent to the recorder alone, or to the program too. So
 * the relay stands beside the program, in the same process group, control group and tree. Nobody
 * addresses it by itself: a signal that it gets was sent to all, and the recorder's copy is
 * dropped.
 */
#pragma once

#include <signal.h>

#include "base/common.h"

struct relay {
	pid_t pid, program;
	int channel;
	bool has_left_group;
};

#define NO_RELAY ((struct relay){ .pid = -1, .channel = -1 })

/* All signals must be blocked. If there is no process to be had, each is passed on as it comes. */
void relay_start(struct relay *relay, pid_t program, char *const *argv);

/* Before the program is reaped, after which its id may be another's. */
void relay_end(struct relay *relay);

/* Safe in a signal handler. */
void relay_signal(const struct relay *relay, const siginfo_t *info);

/* While this is set, the relay continues the recorder as soon as the program is not stopped. */
void relay_watch_program(const struct relay *relay, bool is_watching);

/* Call it often: it keeps the relay where the program is. */
void relay_follow_program(struct relay *relay);

static inline bool is_stop_signal(int number)
{
	return number == SIGSTOP || number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}
