/* Starting the program, and standing between it and the signals that are meant for it. */
#pragma once

#include <signal.h>

#include "record/program.h"
#include "record/record.h"

/* The dispositions that the program must inherit, in place of the recorder's. */
struct saved_signals {
	struct sigaction actions[NSIG];
	sigset_t mask;
};

/* Every signal that is caught rings `doorbell`. Only one recording can catch them at a time. */
void catch_signals(struct saved_signals *saved, uint32_t *doorbell);
void ring_on_signals(uint32_t *doorbell);
void restore_signals(const struct saved_signals *saved);

struct caught_signal {
	int number;
	pid_t sender; /* 0 for the terminal, which has sent it to the program as well */
};

/* False when there is none left. SIGCHLD is not reported. */
bool next_caught_signal(struct caught_signal *caught);

struct launch {
	const char *path;
	const struct program *program;
	const char *runtime_path;
	const char *arena_variable;
	const struct saved_signals *signals;
};

/* A static program is left seized, so that its exec stops for the injection. */
pid_t launch_program(const struct launch *launch, const struct record_settings *settings,
                     struct error *error);
