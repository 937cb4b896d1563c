#include "commands.h"

int run_view(const struct options *options, struct error *error)
{
	return fail(error, "tracery does not have the command '%s'",
	            commands[options->command].name);
}
