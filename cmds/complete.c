/*
 * Answers `tracery help __complete`, which the scripts of packaging/completion run.
 *
 * Standard input has the words after "tracery", each followed by a zero byte; the last is the one
 * being typed. The answer's first line says what the shell should offer by itself: files,
 * directories, programs or nothing. Each further line has a word to offer, a tab, and its
 * description. For --option=VALUE, the answer is about VALUE alone.
 */
#include <stdio.h>

#include "commands.h"
#include "options/option_names.h"

enum {
	MAX_LINE_LENGTH = 4 << 20
};

struct line {
	const struct command *command; /* NULL until one is named */
	const struct option_row *wants_value;
	size_t operand_count;
	bool has_no_more_options;
	const char *typed;
};

static const struct command *command_of(const struct line *line)
{
	return line->command ? line->command : &commands[COMMAND_LIVE];
}

static const struct option_row *find_long(const char *name, size_t length)
{
	struct error ignored;

	return find_long_option(name, length, &ignored);
}

/* The option in this word that takes the next word as its value, if there is one. */
static const struct option_row *find_unfinished(const char *word)
{
	const struct option_row *row;

	if (word[1] == '-') {
		row = find_long(word + 2, strlen(word + 2));
		return row && needs_value(row) ? row : NULL;
	}
	for (const char *letter = word + 1; *letter; letter++)
		if ((row = find_short_option(*letter)) && row->value_name)
			return letter[1] ? NULL : row;
	return NULL;
}

static void take_word(struct line *line, const char *word)
{
	bool is_option = !line->has_no_more_options && word[0] == '-' && word[1];
	bool may_be_command = !line->command && !line->has_no_more_options;

	if (line->wants_value) {
		line->wants_value = NULL;
	} else if (is_option && equals(word, "--")) {
		line->has_no_more_options = true;
	} else if (is_option) {
		line->wants_value = find_unfinished(word);
	} else if (!may_be_command || !(line->command = find_command(word))) {
		line->operand_count++;
		line->has_no_more_options |= runs_a_program(command_of(line));
	}
}

static void offer(const struct line *line, const char *word, const char *meaning)
{
	if (starts_with(word, line->typed))
		printf("%s\t%.*s\n", word, (int)strcspn(meaning, "\n"), meaning);
}

/* Offers each choice without its placeholder: for "a|b:NAME", the words "a" and "b:". */
static void offer_choices(const struct line *line, const char *choices)
{
	AUTO_FREE char *copy = strdup(choices);

	for (char *rest = copy, *choice; (choice = strsep(&rest, "|"));) {
		choice[strcspn(choice, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")] = '\0';
		offer(line, choice, "");
	}
}

static void offer_values(const struct line *line, const struct option_row *row)
{
	const char *value = row && row->value_name ? row->value_name : "";
	const struct command *command = command_of(line);

	puts(equals(value, "DIR")                                  ? "directories"
	     : equals(value, "FILE") || starts_with(value, "PATH") ? "files"
	     : equals(value, "COMMAND")                            ? "programs"
	                                                           : "nothing");
	if (strchr(value, '|'))
		offer_choices(line, value);
	else if (equals(value, "FORMAT") && command->formats)
		offer_choices(line, command->formats);
	else if (equals(value, "FORMAT") && command == &commands[COMMAND_DUMP])
		for (size_t i = 0; dump_format_name(i); i++)
			offer(line, dump_format_name(i), "");
}

static void offer_options(const struct line *line)
{
	char word[64];

	puts("nothing");
	FOR_EACH_OPTION(section, row) {
		if (!is_option_of(row, command_of(line)))
			continue;
		snprintf(word, sizeof(word), "--%s", row->name);
		offer(line, word, row->help);
		if (row->letter)
			offer(line, (char[]){ '-', row->letter, '\0' }, row->help);
	}
}

static void offer_operands(const struct line *line)
{
	bool wants_command = line->command ? line->command == &commands[COMMAND_HELP]
	                                   : !line->has_no_more_options;

	/*
	 * Programs are not offered where a command may be typed, since the commands would be lost
	 * among them.
	 */
	puts(!runs_a_program(command_of(line))               ? "nothing"
	     : line->operand_count                           ? "files"
	     : !wants_command || strpbrk(line->typed, "./~") ? "programs"
	                                                     : "nothing");
	for (size_t i = 0; wants_command && !line->operand_count && i < COMMAND_COUNT; i++)
		offer(line, commands[i].name, commands[i].summary);
}

int complete_words(struct error *error)
{
	AUTO_BUFFER struct buffer words = { 0 };
	struct line line = { 0 };

	if (buffer_read_file(&words, "/dev/stdin", MAX_LINE_LENGTH) < 0)
		return fail_errno(error, "cannot read the words to complete");

	const char *word = buffer_text(&words), *end = word + words.size;
	for (; word + strlen(word) + 1 < end; word += strlen(word) + 1)
		take_word(&line, word);

	const char *equals_sign = strchr(word, '=');
	bool is_option = !line.wants_value && !line.has_no_more_options && word[0] == '-';
	line.typed = word;
	if (is_option && word[1] == '-' && equals_sign) {
		line.typed = equals_sign + 1;
		offer_values(&line, find_long(word + 2, (size_t)(equals_sign - word - 2)));
	} else if (line.wants_value) {
		offer_values(&line, line.wants_value);
	} else if (is_option || (!*word && !command_of(&line)->most_operands)) {
		offer_options(&line);
	} else {
		offer_operands(&line);
	}
	return 0;
}
