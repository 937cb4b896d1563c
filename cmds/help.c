#include "commands.h"
#include "terminal.h"

enum {
	HELP_COLUMN = 32
};

static void put_commands(struct buffer *out)
{
	buffer_put_text(
		out, "tracery records every function call of a program, and shows what ran, what "
		     "was slow and why.\n\n"
		     "Usage: tracery [COMMAND] [OPTION...] [PROGRAM [ARG...]]\n\nCommands:\n");
	for (const struct command *command = commands; command < commands + COMMAND_COUNT;
	     command++)
		buffer_printf(out, "  %-8s %s\n", command->name, command->summary);
	buffer_put_text(out, "\nStart with any program, as it is:\n"
	                     "  tracery record ./prog\n"
	                     "  tracery report -s self   # where did the time go?\n"
	                     "  tracery report --why     # what was the longest wait for?\n"
	                     "  tracery replay           # what ran, in order?\n");
}

static void put_option(const char *title, const struct option_row *row, void *text)
{
	struct buffer *out = text;

	if (title)
		buffer_printf(out, "\n%s:\n", title);

	size_t start = out->size;
	buffer_printf(out, row->letter ? "  -%c, " : "      ", row->letter);
	buffer_printf(out, "--%s%s%s", row->name, needs_value(row) ? " " : "",
	              row->value_name ? row->value_name : "");
	for (const char *line = row->help; *line; start = out->size) {
		size_t length = strcspn(line, "\n");

		if (out->size - start + 2 > HELP_COLUMN) {
			buffer_put_byte(out, '\n');
			start = out->size;
		}
		buffer_fill(out, ' ', HELP_COLUMN - (out->size - start));
		buffer_printf(out, "%.*s\n", (int)length, line);
		line += length + (line[length] == '\n');
	}
}

int run_help(const struct options *options, struct error *error)
{
	const char *topic = options->command == COMMAND_HELP ? options->words.items[0]
	                    : options->has_command           ? commands[options->command].name
	                                                     : NULL;
	const struct command *command = topic && !options->wants_usage ? find_command(topic) : NULL;
	struct screen screen;
	struct buffer *out = &screen.printer.output.text;

	if (topic && equals(topic, "__complete"))
		return complete_words(error);
	if (topic && !command && !options->wants_usage)
		return fail(error, "'%s' is no command; 'tracery help' lists them", topic);
	screen_open(&screen, &(struct options){ .has_no_pager = options->has_no_pager });
	if (command) {
		buffer_printf(out, "Usage: tracery %s [OPTION...]%s\n\n%s.\n", command->name,
		              command->operands, command->summary);
		list_options(command, put_option, out);
	} else {
		put_commands(out);
		if (options->wants_help)
			list_options(NULL, put_option, out);
		buffer_put_text(out, "\n'tracery help COMMAND' lists a command's options.\n");
	}
	return screen_close(&screen, 0, error);
}
