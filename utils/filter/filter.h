/* Everything that the options say about which calls to keep, and what to record of them. */
#pragma once

#include "filter/event_pattern.h"

/* One -W var:NAME. */
struct watched_variable {
	const char *name;
	uint64_t size; /* of the last symbol that had this name, or 0 */
	bool is_found; /* a symbol was found whose size can be watched */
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
	uint32_t actions;           /* the union of all triggers' actions */
	uint32_t actions_in_effect; /* the union of the actions of those that have matched */
	uint32_t revision;          /* grows when a recording in progress is changed */
	/* When a -F first matched, if calls had already been filtered by then. */
	uint64_t filter_since;
	bool may_match_zones; /* zone names are not known in advance */
	bool may_match_python;
	/*
	 * The runtime sends the outermost dropped calls, so that kernel events inside them can be
	 * filtered.
	 */
	bool sends_filtered_roots;

	/* While recording, a -F, -N, -P or -U with @kernel is for ftrace alone, and is kept apart.
	 */
	bool drives_ftrace;
	ARRAY(struct trigger) kernel_triggers;

	/* What is recorded besides the calls. */
	ARRAY(struct event_pattern) events;
	ARRAY(struct watched_variable) variables;
	bool watches_cpu;
	uint8_t sampled_counters; /* the union of all triggers' counters */
};

/*
 * Keys in a trace's info. If a -F or a -C first matched in a module that was loaded late, the value
 * is the time of that match.
 */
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
	const char *symbol; /* or NULL. It selects just one of the optimiser's copies */
};

/* The combined effect of all the triggers that match one function. */
struct verdict {
	struct rule rule;
	uint8_t color;
	bool is_named; /* by a trigger, or by a -P that is no pattern */
	bool wants_automatic_arguments, wants_automatic_result;
	bool values_are_named; /* the values were asked for by name, not by -a or a wide pattern */
	struct value_spec values[MAX_ARGUMENTS];
	size_t value_count;
	/* A bit for each value whose option gave the function's exact name. */
	uint64_t exact_values;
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

/* Drops all actions except `actions`, and the triggers that then have none. */
void filter_keep_only(struct filter *filter, uint32_t actions);

bool filter_has_option(const struct filter *filter, char option);

/*
 * Whether a trigger has exactly this name. Filters apply to an event that the program has not named
 * only in that case.
 */
bool filter_names_exactly(const struct filter *filter, const char *name);

bool filter_has_tracepoints(const struct filter *filter);

/* Whether the runtime must follow the rules, to drop calls or to switch tracing. */
bool filter_acts_on_entry(const struct filter *filter);

/* Whether any call could be left out. */
bool filter_is_selective(const struct filter *filter);

/* Whether the filter needs function names, which are costly to demangle. */
bool filter_needs_names(const struct filter *filter);

/*
 * To judge a function is to match it against the triggers, which also counts each trigger's
 * matches. Judging a function again under an alias adds to its verdict.
 */
void verdict_init(struct verdict *verdict, const struct filter *filter,
                  const struct function_facts *function);
void filter_judge(struct filter *filter, const struct function_facts *function,
                  struct verdict *verdict);
enum patching filter_patching(struct filter *filter, const struct function_facts *function);

/* Whether the text after the trigger's @, which it must have, selects the file of this name. */
bool names_module(const struct trigger *trigger, const char *file);

/* Whether any -P could select a function of this module. */
bool filter_patches_module(const struct filter *filter, const char *module, bool is_executable);

/* Call this after judging functions. A -F or -C that has matched no function filters nothing. */
void filter_settle(struct filter *filter);

/*
 * The scope in which the runtime starts each thread. The runtime does not filter zones or Python
 * calls, so if a filter may match one, it has to send every call.
 */
struct scope filter_root_for_runtime(const struct filter *filter);
