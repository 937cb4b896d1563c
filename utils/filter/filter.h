/* Everything that the options say about which calls to keep, and what to record of them. */
#pragma once

#include "filter/event_pattern.h"

/* One -W var:NAME. */
struct watched_variable {
	const char *name;
	uint64_t size; /* of the last symbol with that name, or 0 */
	bool is_found; /* in a size that can be watched */
};

struct filter {
	ARRAY(struct trigger) triggers; /* in the order given */
	struct pool pool;
	enum match_style style;
	struct scope root; /* from -D, -t and -Z */
	bool starts_off;
	bool keeps_only_callers; /* a -C has matched */
	bool drops_library_calls;
	bool wants_all_values;      /* -a */
	uint32_t actions;           /* all that any trigger has */
	uint32_t actions_in_effect; /* all that any function has been given */
	uint32_t revision;          /* grows when a recording in progress is changed */
	uint64_t filter_since;      /* when a -F first matched, if calls had been judged by then */
	bool may_match_zones;       /* whose names are not known in advance */
	bool sends_filtered_roots;  /* of the dropped calls, to judge the kernel's events in them */

	/* What is recorded beside the calls. */
	ARRAY(struct event_pattern) events;
	ARRAY(struct watched_variable) variables;
	bool watches_cpu;
	uint8_t sampled_counters; /* all that any trigger has */
};

/* Facts of a trace in which a -F or -C first matched a module that was loaded late: the time. */
#define FILTER_SINCE "filter since"
#define CALLER_FILTER_SINCE "caller filter since"

/* What patterns are matched against. */
struct function_facts {
	const char *name; /* as --demangle=simple gives it */
	const char *module;
	const char *library; /* for a library call, the file that defines it; else NULL */
	const char *source;
	uint32_t size;
	bool is_in_executable;
};

/* What the triggers that match one function add up to. */
struct verdict {
	struct rule rule;
	uint8_t color;
	bool wants_automatic_arguments, wants_automatic_result;
	bool values_are_named; /* not just asked for by -a or a wide pattern */
	struct value_spec values[MAX_ARGUMENTS];
	size_t value_count;
	uint64_t exact_values; /* a bit for each that came with the function's exact name */
};

enum patching {
	PATCH_UNMENTIONED,
	PATCH_WANTED,
	PATCH_UNWANTED,
};

void filter_init(struct filter *filter);
void filter_free(struct filter *filter);

/* `items` are separated by semicolons. `option` is one of F N C H L T A R P U E W. */
int filter_add(struct filter *filter, char option, const char *items, struct error *error);

/* Drops all other actions, and the triggers that have none left. */
void filter_keep_only(struct filter *filter, uint32_t actions);

bool filter_has_option(const struct filter *filter, char option);

/* An event that the program has not named is filtered only if so. */
bool filter_names_exactly(const struct filter *filter, const char *name);

bool filter_has_tracepoints(const struct filter *filter);

/* Whether the runtime must follow the rules, to drop calls or to switch tracing. */
bool filter_acts_on_entry(const struct filter *filter);

/* Whether any call could be left out. */
bool filter_is_selective(const struct filter *filter);

/* Whether the names of functions matter, which are costly to demangle. */
bool filter_needs_names(const struct filter *filter);

/* These count each trigger's matches. Judging a function again under an alias adds to the verdict.
 */
void verdict_init(struct verdict *verdict, const struct filter *filter,
                  const struct function_facts *function);
void filter_judge(struct filter *filter, const struct function_facts *function,
                  struct verdict *verdict);
enum patching filter_patching(struct filter *filter, const struct function_facts *function);

/* Whether a file is meant by what follows the @ of a pattern. */
bool is_module_named(const char *file, const char *start);

/* Whether any -P could select a function of this module. */
bool filter_patches_module(const struct filter *filter, const char *module, bool is_executable);

/* Call it after judging functions: a -F or -C that matches none of them filters nothing. */
void filter_settle(struct filter *filter);

/* Where the runtime starts. It cannot see zones, so it may have to send everything. */
struct scope filter_root_for_runtime(const struct filter *filter);
