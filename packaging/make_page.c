/*
 * make-page DATE [COMMAND] <PAGE.md >PAGE.1
 *
 * Makes a manual page of the text in doc/man and the tables of commands and options. Of Markdown it
 * knows paragraphs, "## " headings, `code` and fenced blocks. It runs on the machine that builds,
 * and so is linked with nothing but those tables.
 */
#include <ctype.h>
#include <stdio.h>

#include "../cmds/commands.h"

enum {
	WRAP_COLUMN = 45
};

/* Hyphens and quotes must stay those that a shell understands. */
static int put_letter(char letter)
{
	static const char special[] = "-\\'^~";
	static const char *const escapes[] = { "\\-", "\\e", "\\(aq", "\\(ha", "\\(ti" };
	const char *found = strchr(special, letter);

	return found ? printf("%s", escapes[found - special]) : printf("%c", letter);
}

/* Up to the end of the line. Unless it is verbatim, `code` is bold, and the source is wrapped. */
static void put_line(const char *text, bool is_verbatim)
{
	bool is_code = false;

	for (int column = 0; *text && *text != '\n'; text++) {
		if (!column && *text == '.')
			fputs("\\&", stdout);
		if (!is_verbatim && *text == '`') {
			is_code = !is_code;
			column += printf("\\f%c", is_code ? 'B' : 'R');
		} else if (!is_verbatim && *text == ' ' && column > WRAP_COLUMN) {
			putchar('\n');
			column = 0;
		} else {
			column += put_letter(*text);
		}
	}
	putchar('\n');
}

static void put_option(const struct option_row *row)
{
	const char *value = row->value_name ? row->value_name : "";
	char line[128];

	snprintf(line, sizeof(line), "%s`--%s`%s%s",
	         row->letter ? (char[]){ '`', '-', row->letter, '`', ',', ' ', '\0' } : "",
	         row->name, *value && *value != '[' ? " " : "", value);
	puts(".TP");
	put_line(line, false);
	for (const char *help = row->help; help; help = strchr(help, '\n')) {
		if (*help == '\n')
			puts(".br");
		put_line(help += *help == '\n', false);
	}
}

static void put_listed_option(const char *title, const struct option_row *row, void *context)
{
	bool *has_heading = context;

	if (!*has_heading)
		puts(".SH OPTIONS");
	*has_heading = true;
	if (title)
		printf(".SS %s\n", title);
	put_option(row);
}

static void put_commands(void)
{
	puts(".SH COMMANDS");
	for (size_t i = 0; i < COMMAND_COUNT; i++) {
		printf(".TP\n.BR tracery\\-%s (1)\n", commands[i].name);
		put_line(commands[i].summary, false);
	}
}

static void put_head(const struct command *command, const char *date)
{
	const char *name = command ? command->name : "";

	printf(".TH TRACERY%s", command ? "\\-" : "");
	for (const char *letter = name; *letter; letter++)
		putchar(toupper(*letter));
	printf(" 1 %s \"tracery " TRACERY_VERSION "\"\n.nh\n.ad l\n.SH NAME\n", date);
	if (command) {
		printf("tracery\\-%s \\- %c", name, tolower(*command->summary));
		put_line(command->summary + 1, false);
		printf(".SH SYNOPSIS\n.B tracery %s\n[OPTION...]%s\n", name, command->operands);
	} else {
		puts("tracery \\- trace the function calls of a program");
		puts(".SH SYNOPSIS\n.B tracery\n[COMMAND] [OPTION...] [PROGRAM [ARG...]]");
	}
	puts(".SH DESCRIPTION");
}

static void put_heading(const char *text)
{
	fputs(".SH ", stdout);
	while (*text)
		putchar(toupper(*text++));
}

/* The table goes between the description and the first heading. */
static void put_body(const struct command *command)
{
	AUTO_FREE char *line = NULL;
	size_t room = 0;
	bool is_example = false, has_table = false, has_text = false, has_gap = false;

	while (getline(&line, &room, stdin) > 0) {
		if (!is_example && (*line == '\n' || starts_with(line, "# "))) {
			has_gap = has_text;
			continue;
		}
		if (!is_example && starts_with(line, "## ")) {
			if (!has_table)
				command ? list_options(command, put_listed_option, &(bool){ false })
					: put_commands();
			put_heading(line + strlen("## "));
			has_table = true;
			has_text = has_gap = false;
			continue;
		}
		if (has_gap)
			puts(".PP");
		if (starts_with(line, "```"))
			puts((is_example = !is_example) ? ".RS 4\n.EX" : ".EE\n.RE");
		else
			put_line(line, is_example);
		has_text = true;
		has_gap = false;
	}
}

int main(int argc, char **argv)
{
	const struct command *command = argc > 2 ? find_command(argv[2]) : NULL;

	if (argc != 2 && !command) {
		fputs("usage: make-page DATE [COMMAND]\n", stderr);
		return EXIT_FAILURE;
	}
	put_head(command, argv[1]);
	put_body(command);
	return fclose(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
