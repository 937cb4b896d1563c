/*
 * Macros and parsers for writing the rows of the option table. Each C file of this folder is one
 * section.
 */
#pragma once

#include "../options.h"
#include "base/text.h"
#include "base/units.h"

#define RECORDERS (1U << COMMAND_RECORD | 1U << COMMAND_LIVE)
#define REPLAYERS (1U << COMMAND_REPLAY | 1U << COMMAND_LIVE)
#define REPORT (1U << COMMAND_REPORT)
#define GRAPH (1U << COMMAND_GRAPH)
#define INFO (1U << COMMAND_INFO)
#define DUMP (1U << COMMAND_DUMP)
#define LIVE (1U << COMMAND_LIVE)
#define TUI (1U << COMMAND_TUI)
#define VIEW (1U << COMMAND_VIEW)
#define SCRIPT (1U << COMMAND_SCRIPT)
#define RECV (1U << COMMAND_RECV)
#define READERS (REPLAYERS | REPORT | GRAPH | DUMP | TUI | VIEW | SCRIPT)
#define ALL (RECORDERS | READERS | INFO | RECV)

#define AT(member) .offset = offsetof(struct options, member)
#define PLACE(type) ((type *)((char *)options + row->offset))

/* Every parser has these parameters, and few need them all. */
#define SHARED_PARSER(name)                                                                        \
	int name(__attribute__((unused)) struct options *options,                                  \
	         __attribute__((unused)) const struct option_row *row,                             \
	         __attribute__((unused)) const char *value,                                        \
	         __attribute__((unused)) struct error *error)
#define PARSER(name) static SHARED_PARSER(name)

SHARED_PARSER(take_flag);     /* bool */
SHARED_PARSER(take_text);     /* const char * */
SHARED_PARSER(take_list);     /* const char *; if it is given twice, the lists are joined */
SHARED_PARSER(take_count);    /* uint64_t, from `lowest` to `highest` */
SHARED_PARSER(take_size);     /* uint64_t, up to `highest` */
SHARED_PARSER(take_duration); /* uint64_t nanoseconds */
SHARED_PARSER(take_choice);   /* unsigned: a position in the row's value name, "a|b|c" */
SHARED_PARSER(take_patterns);
SHARED_PARSER(take_nothing);

bool is_yes(const char *value);
bool is_no(const char *value);

#define PATTERN(name, letter, value, commands, help)                                               \
	{                                                                                          \
		name, letter, value, commands, take_patterns, help, .lowest = (letter)             \
	}

/*
 * An option of uftrace that is accepted and ignored. It asks for something that tracery always
 * does, or tunes a mechanism that tracery does not have.
 */
#define ACCEPTED(name, value)                                                                      \
	{                                                                                          \
		name, 0, value, 0, take_nothing, NULL, .offset = 0                                 \
	}

#define SECTION(name, title)                                                                       \
	const struct option_section name##_options = { title, rows, COUNT_OF(rows) }
