#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>

#include "base/text.h"
#include "commands.h"
#include "process/program.h"
#include "progress_line.h"
#include "symbols/debuginfod.h"
#include "terminal.h"
#include "trace_names.h"

static bool asks_for_nothing(const struct options *options)
{
	return !options->has_command && !options->words.count && !options->record.pids.count &&
	       !options->record.events.only_lists;
}

/* Only warns, since the command can work without the directory. */
static void check_symbol_directory(const char *directory)
{
	AUTO_CLOSE int descriptor =
		directory ? open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;

	if (directory && descriptor < 0)
		tell_formatted("--with-syms %s: %s; name the directory that holds the symbol files",
		               directory, strerror(errno));
}

/* People get a reader's command line by changing one word in that of `record`. */
static void ignore_program(struct options *options)
{
	bool takes_none = !commands[options->command].most_operands ||
	                  (options->command == COMMAND_REPORT && !options->answer);
	AUTO_FREE char *program =
		takes_none && options->words.count
			? find_program(options->words.items[0], &(struct error){ "" })
			: NULL;

	if (!program)
		return;
	tell_formatted("%s reads a trace, and ignores the program '%s'",
	               commands[options->command].name, options->words.items[0]);
	options->words.count = 0;
}

static int run(struct options *options, struct error *error)
{
	const struct command *command = &commands[options->command];

	if (options->log_file && open_log(options->log_file, error) < 0)
		return -1;
	if (options->wants_version)
		return printf("tracery %s\n", version_line()) < 0
		               ? fail_errno(error, "cannot write the output")
		               : 0;
	if (options->wants_help || options->wants_usage || asks_for_nothing(options))
		return run_help(options, error);
	ignore_program(options);
	if (options->words.count > command->most_operands)
		return fail(error, "%s does not expect '%s'; a trace is named with -d DIR",
		            command->name, options->words.items[command->most_operands]);
	if (options->format && command->formats &&
	    position_in(command->formats, options->format) < 0)
		return fail(error, "%s does not have this --format; choose from %s", command->name,
		            command->formats);
	if (wants_recording(options) && name_new_trace(options, error) < 0)
		return -1;
	check_symbol_directory(options->record.plan.symbol_directory);
	if (options->fetches_symbols && !has_debuginfod())
		tell("--fetch-syms needs a server; name one in DEBUGINFOD_URLS");
	if (options->fetches_symbols)
		debuginfod_allow_network(tell, progress_on_terminal());
	return dispatch_command(options, error);
}

/*
 * A shell ends its loop on Ctrl-C only if the command dies of SIGINT. The first process of a PID
 * namespace cannot die of it, and so returns the status that a shell would show.
 */
static int die_of_interrupt(void)
{
	sigset_t none;

	fflush(NULL);
	signal(SIGINT, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	raise(SIGINT);
	return 128 + SIGINT;
}

int main(int argc, char **argv)
{
	struct options options;
	struct error error;
	int status = options_parse(&options, argc, argv, &error) < 0 ? -1 : run(&options, &error);

	if (status < 0)
		tell(error.text);
	options_free(&options);
	if (status == STATUS_INTERRUPTED)
		return die_of_interrupt();
	return status < 0 ? EXIT_FAILURE : status;
}
