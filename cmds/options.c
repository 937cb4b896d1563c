#include "options.h"

#include <stdio.h>

#include "base/text.h"
#include "commands.h"
#include "script.h"

enum {
	MOST_OPTION_FILES = 64,
	DEFAULT_RING_SIZE = 4 << 20,
	DEFAULT_MAX_STRING = 256,
	DEFAULT_COLUMN_OFFSET = 8
};

struct parser {
	struct options *options;
	char **next, **end;
	struct error *error;
};

static int fail_unknown(const char *name, size_t length, struct error *error)
{
	AUTO_FREE char *typed = strndup(name, length);

	for (size_t distance = 1; typed && distance <= 2; distance++)
		FOR_EACH_OPTION(section, row)
			if (row->help && edit_distance(typed, row->name) == distance)
				return fail(error, "unknown option '--%s'; did you mean --%s?",
				            typed, row->name);
	return fail(error, "unknown option '--%.*s'; 'tracery help COMMAND' lists the options",
	            (int)length, name);
}

static bool do_the_same(const struct option_row *left, const struct option_row *right)
{
	return left->parse == right->parse && left->offset == right->offset &&
	       left->lowest == right->lowest && !left->value_name == !right->value_name;
}

/* These starts named one option in a release, and a later option has the same. */
static const char *name_by_seniority(const char *start, size_t length)
{
	static const struct {
		const char *name;
		size_t shortest;
	} seniors[] = {
		{ "buffer", 1 }, { "caller-filter", 2 }, { "hide", 2 }, { "loc-filter", 3 }
	};

	for (size_t i = 0; i < COUNT_OF(seniors); i++)
		if (length >= seniors[i].shortest && strncmp(seniors[i].name, start, length) == 0)
			return seniors[i].name;
	return NULL;
}

/* Any start of a name will do, if only one option has it. */
static const struct option_row *find_long(const char *name, size_t length, struct error *error)
{
	const struct option_row *found = NULL, *rival = NULL;
	const char *senior = name_by_seniority(name, length);

	if (senior)
		length = strlen(name = senior);
	FOR_EACH_OPTION(section, row) {
		if (!length || strncmp(row->name, name, length) != 0)
			continue;
		if (!row->name[length])
			return row;
		if (found && !do_the_same(found, row))
			rival = row;
		found = found ? found : row;
	}
	if (rival)
		fail(error, "'--%.*s' could be --%s or --%s; type more of it", (int)length, name,
		     found->name, rival->name);
	else if (!found)
		fail_unknown(name, length, error);
	return rival ? NULL : found;
}

static bool needs_value(const struct option_row *row)
{
	return row->value_name && *row->value_name != '[';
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
	parser->options->given_letters[(unsigned char)row->letter] = true;
	if (row->parse(parser->options, row, value, error) == 0)
		return 0;
	return value ? fail(error, "%s '%s': %s", spelling, value, error->text)
	             : fail(error, "%s: %s", spelling, error->text);
}

static int parse_long(struct parser *parser, const char *name)
{
	size_t length = strcspn(name, "=");
	const struct option_row *row = find_long(name, length, parser->error);

	return row ? apply(parser, row, name[length] ? name + length + 1 : NULL, false) : -1;
}

static const struct option_row *find_short(char letter)
{
	FOR_EACH_OPTION(section, row)
		if (row->letter == letter)
			return row;
	return NULL;
}

static int parse_short(struct parser *parser, const char *letters)
{
	for (const char *letter = letters; *letter; letter++) {
		const struct option_row *row = find_short(*letter);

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

static bool runs_a_program(const struct options *options)
{
	return commands[options->command].most_operands == SIZE_MAX;
}

static int take_command(struct parser *parser, const char *word)
{
	struct options *options = parser->options;

	for (enum command_id id = 0; id < COMMAND_COUNT; id++) {
		if (equals(word, commands[id].name) &&
		    (!options->has_command || (options->command == id && id != COMMAND_HELP))) {
			options->command = id;
			options->has_command = true;
			return 1;
		}
	}
	return 0;
}

/* The program's name ends our options: the rest are its own. */
static int parse_words(struct parser *parser)
{
	struct options *options = parser->options;
	bool has_options = true, has_program = runs_a_program(options) && options->words.count,
	     may_name_command = true;

	while (parser->next < parser->end) {
		char *word = *parser->next++;
		int status = 0;

		if (has_options && equals(word, "--")) {
			has_options = false;
		} else if (has_options && word[0] == '-' && word[1]) {
			status = word[1] == '-' ? parse_long(parser, word + 2)
			                        : parse_short(parser, word + 1);
		} else if (has_options && may_name_command &&
		           (status = take_command(parser, word)) != 0) {
			may_name_command = false;
		} else {
			may_name_command = false;
			has_options &= !runs_a_program(options);
			status = has_program || ARRAY_PUSH(&options->words, word)
			                 ? 0
			                 : fail_memory(parser->error);
		}
		if (status < 0)
			return -1;
	}
	return 0;
}

static int parse_option_files(struct options *options, struct error *error)
{
	for (size_t i = 0; i < options->option_files.count; i++) {
		const char *path = options->option_files.items[i];
		word_list words = { 0 };
		int status =
			i < MOST_OPTION_FILES
				? read_option_file(path, &words, &options->pool, error)
				: fail(error,
		                       "more than %d option files are read; does one name itself?",
		                       MOST_OPTION_FILES);

		if (status == 0 && words.count)
			status = parse_words(&(struct parser){ options, words.items,
			                                       words.items + words.count, error });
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

	int status = read_script_options(path, &words, &options->pool, error);
	if (status == 0 && words.count &&
	    parse_words(
		    &(struct parser){ options, words.items, words.items + words.count, error }) < 0)
		status = fail(error, "%s: %s", path, error->text);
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
	free(options->patterns.items);
	free(options->tids.items);
	pool_free(&options->pool);
}

int options_make_filter(const struct options *options, enum filter_use use, struct filter *filter,
                        struct error *error)
{
	filter_init(filter);
	/* A running process has no hooks but those of -P. This comes first, so that -U can follow.
	 */
	if (use == FOR_RECORDING && options->record.pid && !was_given(options, 'P') &&
	    filter_add(filter, 'P', ".", error) < 0)
		return -1;
	filter->style = options->match_style;
	FOR_EACH(option, &options->patterns)
		if ((use == FOR_RECORDING || !strchr("ARPU", option->letter)) &&
		    filter_add(filter, option->letter, option->items, error) < 0)
			return -1;
	if (use == AFTER_RECORDING) {
		filter_keep_only(filter, ACTION_BACKTRACE | ACTION_COLOR);
		return 0;
	}
	filter->root.levels_left = options->depth ? (uint32_t)options->depth : UNLIMITED_DEPTH;
	filter->root.min_time = options->min_time;
	filter->root.min_size = (uint32_t)options->min_size;
	filter->starts_off = options->starts_off;
	filter->drops_library_calls = options->has_no_library_calls;
	filter->wants_all_values = options->wants_all_values && use == FOR_RECORDING;
	return 0;
}
