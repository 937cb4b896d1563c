/* Starting the program. */
#pragma once

#include "process/program.h"
#include "record/record.h"
#include "record/signals.h"

struct launch {
	const char *path;
	const struct program *program;
	const char *runtime_path;
	const char *arena_variable;
	const struct saved_signals *signals; /* NULL if they are as they were */
};

bool can_keep_addresses(void);

/* A static program is left seized, so that its exec stops for the injection. */
pid_t launch_program(const struct launch *launch, const struct record_settings *settings,
                     struct error *error);

/* The steps of that. The first two are the program's, which returns only if its exec fails. */
char **extend_environment(const struct launch *launch, char *const *argv, struct buffer *preload);
void become_program(const struct launch *launch, const struct record_settings *settings,
                    char **environment, int channel);
int await_exec(const struct launch *launch, pid_t pid, int channel, struct error *error);
