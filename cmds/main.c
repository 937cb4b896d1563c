#include <stdio.h>

#include "base/text.h"
#include "commands.h"
#include "terminal.h"

static int run(const struct options *options, struct error *error)
{
	const struct command *command = &commands[options->command];

	if (options->log_file && open_log(options->log_file, error) < 0)
		return -1;
	if (options->wants_version)
		return printf("tracery %s\n", version_line()) < 0
		               ? fail_errno(error, "cannot write the output")
		               : 0;
	if (options->wants_help || options->wants_usage ||
	    (!options->has_command && !options->words.count && !options->record.pid))
		return run_help(options, error);
	if (options->words.count > command->most_operands)
		return fail(error, "%s does not expect '%s'; a trace is named with -d DIR",
		            command->name, options->words.items[command->most_operands]);
	if (options->format && command->formats &&
	    position_in(command->formats, options->format) < 0)
		return fail(error, "%s does not have this --format; choose from %s", command->name,
		            command->formats);
	return command->run(options, error);
}

int main(int argc, char **argv)
{
	struct options options;
	struct error error;
	int status = options_parse(&options, argc, argv, &error) < 0 ? -1 : run(&options, &error);

	if (status < 0)
		tell(error.text);
	options_free(&options);
	return status < 0 ? EXIT_FAILURE : status;
}
