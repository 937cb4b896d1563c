/* The command line. One table, in table/, drives both the parser and the help. */
#pragma once

#include "export/dump.h"
#include "record/record.h"
#include "script/script.h"
#include "text/graph.h"
#include "text/replay.h"
#include "text/report.h"

#define TRACERY_VERSION "0.2"

enum command_id {
	COMMAND_RECORD,
	COMMAND_REPLAY,
	COMMAND_LIVE,
	COMMAND_REPORT,
	COMMAND_GRAPH,
	COMMAND_INFO,
	COMMAND_DUMP,
	COMMAND_TUI,
	COMMAND_VIEW,
	COMMAND_SCRIPT,
	COMMAND_RECV,
	COMMAND_HELP,
	COMMAND_COUNT,
};

enum color_choice {
	COLOR_AUTO,
	COLOR_ALWAYS,
	COLOR_NEVER,
};

struct pattern_option {
	char letter;
	const char *items;
};

struct range_end {
	bool is_given, is_relative;
	uint64_t time;
};

struct options;
typedef int (*view_printer)(struct printer *printer, struct view *view,
                            const struct options *options, struct error *error);

struct options {
	enum command_id command;
	bool has_command;
	ARRAY(char *) words; /* the program with its arguments, or a reader's operands */
	ARRAY(const char *) option_files;
	const char *command_line;
	bool given_letters[128];
	struct {
		const char *option, *word;
	} loose_value; /* as in "--flight 8M", where a value would need an '=' */
	struct pool pool;

	const char *directory; /* the last of these: */
	ARRAY(const char *) directories;
	const char *log_file;
	const char *format;                      /* or NULL */
	unsigned color, demangling, match_style; /* enums, as choices are stored */
	bool has_no_pager, wants_help, wants_usage, wants_version, is_verbose, fetches_symbols;

	ARRAY(struct pattern_option) patterns;
	uint64_t depth, min_time, min_size;
	bool has_tracing, starts_off, has_no_library_calls, wants_all_values, shows_sources;
	bool has_no_events, has_no_switches, has_no_waits, has_no_preemptions, shows_outer_events,
		shows_outer_system_calls, shows_only_system_calls;
	struct range_end from, to;
	ARRAY(int32_t) tids;

	struct record_settings record;
	const char *runtime_directory;
	uint64_t ring_size, max_string, realtime_priority, column_offset, max_stack;
	unsigned clock;
	bool shows_times, keeps_trace, reports_too;

	const char *fields;
	struct replay_settings replay;
	bool has_column_view;
	struct report_settings report;
	view_printer answer; /* an option may ask `report` for another table than its usual one */
	uint64_t slowest_count;
	const char *histogram_function;
	bool wants_locks;
	ARRAY(const char *) line_patterns;
	bool wants_heap;
	unsigned heap_figure; /* an enum heap_figure plus 1, or 0 */
	struct graph_settings graph;
	struct dump_settings dump;
	struct script_settings script;
	const char *other_directory;
	bool by_task, shows_symbols, shows_system, shows_unhooked;
};

struct option_row;
typedef int (*option_parser)(struct options *options, const struct option_row *row,
                             const char *value, struct error *error);

struct option_row {
	const char *name;
	char letter;
	/*
	 * NULL if it takes no value; "[=NAME]" if the value is optional, and NULL is passed without
	 * one.
	 */
	const char *value_name;
	/* A bit for each command that uses it; the others accept and ignore it. */
	unsigned commands;
	option_parser parse;
	/* NULL hides the row, which is another spelling or exists for uftrace's command lines. */
	const char *help;
	size_t offset; /* of its member in struct options */
	uint64_t lowest, highest;
};

static inline bool needs_value(const struct option_row *row)
{
	return row->value_name && *row->value_name != '[';
}

struct option_section {
	const char *title;
	const struct option_row *rows;
	size_t count;
};

/* Ends with NULL. */
extern const struct option_section *const option_table[];

#define FOR_EACH_OPTION(section, row)                                                              \
	for (const struct option_section *const *section = option_table; *section; section++)      \
		for (const struct option_row *row = (*section)->rows;                              \
		     row < (*section)->rows + (*section)->count; row++)

static inline bool has_format(const struct options *options, const char *name)
{
	return strcasecmp(options->format ? options->format : "normal", name) == 0;
}

static inline bool wants_recording(const struct options *options)
{
	return options->command == COMMAND_RECORD || options->command == COMMAND_LIVE ||
	       (options->command == COMMAND_SCRIPT && options->keeps_trace);
}

/* Whether the option with this letter was given, by its short or its long name. */
static inline bool was_given(const struct options *options, char letter)
{
	return options->given_letters[(unsigned char)letter];
}

int options_parse(struct options *options, int argc, char **argv, struct error *error);
void options_free(struct options *options);
