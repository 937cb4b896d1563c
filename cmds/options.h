/* The command line. One table, in option_table.c, feeds the parser and the help. */
#pragma once

#include "export/replay.h"
#include "export/report.h"
#include "record/record.h"

#define TRACERY_VERSION "0.1"

enum command_id {
	COMMAND_RECORD,
	COMMAND_REPLAY,
	COMMAND_LIVE,
	COMMAND_REPORT,
	COMMAND_GRAPH,
	COMMAND_INFO,
	COMMAND_DUMP,
	COMMAND_HELP,
	COMMAND_COUNT,
};

enum output_format {
	FORMAT_NORMAL,
	FORMAT_HTML,
	FORMAT_CSV,
	FORMAT_CHROME,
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

struct options {
	enum command_id command;
	bool has_command;
	ARRAY(char *) words; /* the program with its arguments, or a reader's operands */
	ARRAY(const char *) option_files;
	const char *command_line;
	struct pool pool;

	const char *directory;
	const char *log_file;
	unsigned color, format, demangling, match_style; /* enums, as choices are stored */
	bool has_no_pager, wants_help, wants_usage, wants_version, is_verbose;

	ARRAY(struct pattern_option) patterns;
	uint64_t depth, min_time, min_size;
	bool starts_off, has_no_library_calls, wants_all_values, shows_sources;
	struct range_end from, to;
	ARRAY(int32_t) tids;

	struct record_settings record;
	const char *runtime_directory;
	uint64_t ring_size, max_string, realtime_priority, column_offset;
	unsigned clock;
	bool shows_times, keeps_trace, reports_too;

	const char *fields;
	struct replay_settings replay;
	bool has_column_view;
	struct report_settings report;
	const char *other_directory;
	bool by_task, shows_symbols, shows_system, shows_unhooked;
};

struct option_row;
typedef int (*option_parser)(struct options *options, const struct option_row *row,
                             const char *value, struct error *error);

struct option_row {
	const char *name; /* NULL in a heading, whose text is `help` */
	char letter;
	const char *value_name; /* NULL if it takes none */
	unsigned commands;      /* a bit for each that uses it. Others accept and ignore it */
	option_parser parse;
	const char *help; /* NULL hides it: another spelling, or one kept for uftrace's sake */
	size_t offset;    /* of its place in struct options */
	uint64_t lowest, highest;
};

extern const struct option_row option_table[];
extern const size_t option_count;

int options_parse(struct options *options, int argc, char **argv, struct error *error);
void options_free(struct options *options);

enum filter_use {
	FOR_RECORDING,
	FOR_READING,
	FOR_LOOKS, /* the rest was applied while recording */
};

/* Free the filter even after a failure. */
int options_make_filter(const struct options *options, enum filter_use use, struct filter *filter,
                        struct error *error);

/* Splits an option file into words, which are kept in the pool. */
typedef ARRAY(char *) word_list;
int read_option_file(const char *path, word_list *words, struct pool *pool, struct error *error);
