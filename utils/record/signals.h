/* The signals that come to the recorder. Only one recording can catch them at a time. */
#pragma once

#include <signal.h>

#include "record/relay.h"

/* The dispositions that the program must inherit, in place of the recorder's. */
struct saved_signals {
	struct sigaction actions[NSIG];
	sigset_t mask;
};

/* Each signal rings `doorbell`. They are held back until admit_signals(). */
void catch_signals(struct saved_signals *saved, uint32_t *doorbell);
void ring_on_signals(uint32_t *doorbell);
void restore_signals(const struct saved_signals *saved);

/* All go to the relay as well, if there is one, but for `own_signal`. */
void admit_signals(const struct relay *relay, int own_signal);

struct caught_signal {
	int number;
	pid_t sender; /* 0 for the kernel or the terminal */
};

/* False when there is none left. */
bool next_caught_signal(struct caught_signal *caught);

/* Whether a process that does not handle it ends. */
bool is_ending_signal(int number);

/* Stops this process, so that its parent sees that signal as the cause. */
void stop_by_signal(int number);
