/* The commands, and what they share. Each returns its exit status, or -1 with an error to print. */
#pragma once

#include "options/options.h"

struct command {
	const char *name;
	const char *operands;
	const char *summary;
	size_t most_operands;
	const char
		*formats; /* as "a|b", or NULL if it checks --format itself or has no use for it */
};

extern const struct command commands[COMMAND_COUNT];

const struct command *find_command(const char *name);

static inline bool runs_a_program(const struct command *command)
{
	return command->most_operands == SIZE_MAX;
}

/* Whether the help lists the option for that command, or for any command if `command` is NULL. */
bool is_option_of(const struct option_row *row, const struct command *command);

/*
 * Passes the options of a command, or of all, in the order of the help: first those that most
 * people need. `title` is that of a section which begins with this row, or else NULL.
 */
void list_options(const struct command *command,
                  void (*take)(const char *title, const struct option_row *row, void *context),
                  void *context);

/*
 * A command returns this instead of an exit status if tracery should die of SIGINT, as the program
 * did.
 */
enum {
	STATUS_INTERRUPTED = 256
};

/* Runs the command that the options name. */
int dispatch_command(const struct options *options, struct error *error);

int run_record(const struct options *options, struct error *error);
int run_replay(const struct options *options, struct error *error);
int run_live(const struct options *options, struct error *error);
int run_report(const struct options *options, struct error *error);
int run_graph(const struct options *options, struct error *error);
int run_info(const struct options *options, struct error *error);
int run_dump(const struct options *options, struct error *error);
int run_tui(const struct options *options, struct error *error);
int run_view(const struct options *options, struct error *error);
int run_script(const struct options *options, struct error *error);
int run_recv(const struct options *options, struct error *error);
int run_help(const struct options *options, struct error *error);

/* For `help __complete`. */
int complete_words(struct error *error);

/* The recording half of `live`. `has_trace` says whether there is anything to show. */
int record_into(const struct options *options, const char *directory, bool *has_trace,
                struct error *error);
/* Like record_into(), with the script of -S, if there is one, running in the recorder. */
int record_with_script(const struct options *options, const char *directory, bool *has_trace,
                       struct error *error);
int show_replay(struct printer *printer, struct view *view, const struct options *options,
                struct error *error);
int show_report(struct printer *printer, struct view *view, const struct options *options,
                struct error *error);

const char *version_line(void);
