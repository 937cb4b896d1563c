#include "options.h"

#include <ctype.h>
#include <stdio.h>

#include "../commands.h"
#include "option_file.h"
#include "option_names.h"

enum {
	MAX_OPTION_FILES = 64,
	DEFAULT_RING_SIZE = 4 << 20,
	DEFAULT_MAX_STRING = 256,
	DEFAULT_COLUMN_OFFSET = 8
};

struct parser {
	struct options *options;
	char **next, **end;
	struct error *error;
};

static bool looks_like_value(const struct option_row *row, const char *word)
{
	struct options trial = { 0 };
	struct error ignored;
	bool is_taken = row->parse(&trial, row, word, &ignored) == 0;

	options_free(&trial);
	return is_taken || isdigit((uint8_t)*word);
}

/* `value` is what was typed in the same word, or NULL. */
static int apply(struct parser *parser, const struct option_row *row, const char *value,
                 bool is_short)
{
	struct error *error = parser->error;
	char spelling[64];

	if (is_short)
		snprintf(spelling, sizeof(spelling), "-%c", row->letter);
	else
		snprintf(spelling, sizeof(spelling), "--%s", row->name);
	if (!row->value_name && value)
		return fail(error, "%s takes no value", spelling);
	if (needs_value(row) && !value && parser->next == parser->end)
		return fail(error, "%s needs a value: %s", spelling, row->value_name);
	if (needs_value(row) && !value)
		value = *parser->next++;
	if (row->value_name && !value && parser->next < parser->end &&
	    looks_like_value(row, *parser->next)) {
		parser->options->loose_value.option = row->name;
		parser->options->loose_value.word = *parser->next;
	}
	parser->options->given_letters[(unsigned char)row->letter] = true;
	if (row->parse(parser->options, row, value, error) == 0)
		return 0;
	return value ? fail(error, "%s '%s': %s", spelling, value, error->text)
	             : fail(error, "%s: %s", spelling, error->text);
}

static int parse_long(struct parser *parser, const char *name)
{
	size_t length = strcspn(name, "=");
	const struct option_row *row = find_long_option(name, length, parser->error);

	return row ? apply(parser, row, name[length] ? name + length + 1 : NULL, false) : -1;
}

static int parse_short(struct parser *parser, const char *letters)
{
	for (const char *letter = letters; *letter; letter++) {
		const struct option_row *row = find_short_option(*letter);

		if (!row)
			return fail(
				parser->error,
				"unknown option '-%c'; 'tracery help COMMAND' lists the options",
				*letter);
		if (row->value_name)
			return apply(parser, row, letter[1] ? letter + 1 : NULL, true);
		if (apply(parser, row, NULL, true) < 0)
			return -1;
	}
	return 0;
}

/* Returns false if the word is not a command, or a command is not allowed here. */
static bool take_command(struct options *options, const char *word)
{
	const struct command *command = find_command(word);

	if (!command)
		return false;

	enum command_id id = (enum command_id)(command - commands);
	if (options->has_command && (options->command != id || id == COMMAND_HELP))
		return false;
	options->command = id;
	options->has_command = true;
	return true;
}

/* The program's name ends our options: the rest are its own. */
static int parse_words(struct parser *parser)
{
	struct options *options = parser->options;
	bool has_options = true,
	     has_program = runs_a_program(&commands[options->command]) && options->words.count,
	     may_name_command = true;

	while (parser->next < parser->end) {
		char *word = *parser->next++;
		int status = 0;

		if (has_options && equals(word, "--")) {
			has_options = false;
		} else if (has_options && word[0] == '-' && word[1]) {
			status = word[1] == '-' ? parse_long(parser, word + 2)
			                        : parse_short(parser, word + 1);
		} else if (has_options && may_name_command && take_command(options, word)) {
			may_name_command = false;
		} else {
			may_name_command = false;
			has_options &= !runs_a_program(&commands[options->command]);
			status = has_program || ARRAY_PUSH(&options->words, word)
			                 ? 0
			                 : fail_memory(parser->error);
		}
		if (status < 0)
			return -1;
	}
	return 0;
}

static int parse_list(struct options *options, const word_list *words, struct error *error)
{
	return words->count ? parse_words(&(struct parser){ options, words->items,
	                                                    words->items + words->count, error })
	                    : 0;
}

static int parse_option_files(struct options *options, struct error *error)
{
	for (size_t i = 0; i < options->option_files.count; i++) {
		const char *path = options->option_files.items[i];
		word_list words = { 0 };
		int status =
			i < MAX_OPTION_FILES
				? read_option_file(path, &words, &options->pool, error)
				: fail(error,
		                       "more than %d option files are read; does one name itself?",
		                       MAX_OPTION_FILES);

		if (status == 0)
			status = parse_list(options, &words, error);
		free(words.items);
		if (status < 0)
			return fail(error, "%s: %s", path, error->text);
	}
	return 0;
}

static int parse_script_options(struct options *options, struct error *error)
{
	const char *path = options->script.path;
	word_list words = { 0 };

	if (!path || !wants_recording(options))
		return 0;

	const bool wants_none = options->has_no_library_calls;
	const bool wants_nested = options->record.plan.traces_nested_library_calls;
	int status = read_script_options(path, &words, &options->pool, error);
	if (status == 0 && parse_list(options, &words, error) < 0)
		status = fail(error, "%s: %s", path, error->text);
	/* Of these two opposites, the one on the command line wins. */
	if (wants_none != wants_nested) {
		options->has_no_library_calls = wants_none;
		options->record.plan.traces_nested_library_calls = wants_nested;
	}
	free(words.items);
	return status;
}

static const char *join_words(struct pool *pool, int count, char **words)
{
	AUTO_BUFFER struct buffer line = { 0 };

	for (int i = 0; i < count; i++)
		buffer_printf(&line, "%s%s", i ? " " : "", words[i]);
	return pool_string(pool, buffer_text(&line));
}

int options_parse(struct options *options, int argc, char **argv, struct error *error)
{
	*options = (struct options){
		.command = COMMAND_LIVE,
		.ring_size = DEFAULT_RING_SIZE,
		.max_string = DEFAULT_MAX_STRING,
		.column_offset = DEFAULT_COLUMN_OFFSET,
		.report.sort_side = SIDE_DIFFERENCE,
	};
	options->command_line = join_words(&options->pool, argc, argv);
	if (parse_words(&(struct parser){ options, argv + MIN(argc, 1), argv + argc, error }) < 0 ||
	    parse_option_files(options, error) < 0 || parse_script_options(options, error) < 0)
		return -1;
	if (!options->command_line || !ARRAY_RESERVE(&options->words, options->words.count + 1))
		return fail_memory(error);
	options->words.items[options->words.count] = NULL;
	return 0;
}

void options_free(struct options *options)
{
	free(options->words.items);
	free(options->option_files.items);
	free(options->directories.items);
	free(options->patterns.items);
	free(options->line_patterns.items);
	free(options->tids.items);
	free(options->record.pids.items);
	pool_free(&options->pool);
}
