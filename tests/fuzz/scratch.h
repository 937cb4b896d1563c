/* What the fuzzers need: a directory of their own, and a way to run a command. */
#pragma once

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>

#include "../../cmds/commands.h"
#include "base/output.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char scratch[] = "scratch-XXXXXX";

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status, (void)kind, (void)place;
	return remove(path);
}

static void remove_scratch(void)
{
	nftw(scratch, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static void make_scratch(void)
{
	if (!mkdtemp(scratch))
		abort();
	atexit(remove_scratch);
}

/* The path is valid until the next call. */
static inline const char *write_scratch_file(const char *name, const void *data, size_t size)
{
	static char path[64];

	snprintf(path, sizeof(path), "%s/%s", scratch, name);

	/* O_TRUNC would make ext4 write each version to the disk. */
	AUTO_CLOSE int descriptor = open(path, O_WRONLY | O_CREAT, 0600);
	if (descriptor < 0 || write_all(descriptor, data, size) < 0 ||
	    ftruncate(descriptor, (off_t)size) < 0)
		abort();
	return path;
}

/* Runs a reader on this trace, whatever paths the options name. */
static inline int read_trace(struct options *options, const char *trace, struct error *error)
{
	/* The others run programs or scripts, listen on a port, or need a terminal. */
	static const char *const readers[] = {
		"replay", "report", "graph", "info", "dump", "help"
	};
	AUTO_FREE char *other = strdup(trace);
	const struct command *command = &commands[options->command];

	if (!is_one_of(command->name, readers, COUNT_OF(readers)) ||
	    options->words.count > command->most_operands)
		return 0;
	options->directory = trace;
	options->other_directory = options->other_directory ? other : NULL;
	if (options->record.plan.symbol_directory)
		options->record.plan.symbol_directory = trace;
	options->dump.path = NULL;
	options->has_no_pager = true;
	return dispatch_command(options, error);
}

/* Runs a command line, whose words have one space between them, on the scratch directory. */
static inline void read_scratch_trace(const char *command_line)
{
	enum {
		MAX_WORDS = 16
	};
	AUTO_FREE char *line = strdup(command_line);
	char *words[MAX_WORDS] = { "tracery" };
	int count = 1;
	struct options options;
	struct error error;

	for (char *rest = line; rest;)
		words[count++] = strsep(&rest, " ");
	if (options_parse(&options, count, words, &error) < 0)
		abort();
	read_trace(&options, scratch, &error);
	options_free(&options);
}
