/* One item of -F, -T, -A or a similar option: PATTERN[@TOKEN,TOKEN...]. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "base/pool.h"
#include "filter/pattern.h"
#include "filter/value_spec.h"
#include "protocol/counter_sample.h"
#include "protocol/rule.h"

/* The module of the kernel's functions, which "@kernel" selects. */
#define KERNEL_MODULE "[kernel]"

extern const char *const counter_names[COUNTER_KINDS];

struct trigger {
	char option;      /* the short option that it came from */
	const char *text; /* as it was typed */
	struct pattern pattern;
	const char *module; /* or NULL */
	struct pattern
		module_pattern; /* its text is NULL if `module` is only the start of a name */
	struct rule rule;
	uint32_t cleared_actions;
	uint8_t color; /* an index in trigger_colors */
	bool wants_automatic_arguments, wants_automatic_result;
	ARRAY(struct value_spec) values;
	size_t match_count;
	/* Its condition overrides an earlier one, of this trigger or another. */
	bool replaces_condition;
};

enum {
	TRIGGER_COLOR_COUNT = 8
};
extern const char *const trigger_colors[TRIGGER_COLOR_COUNT];

/* The trigger's strings are kept in `pool`. Free the trigger even after a failure. */
int trigger_parse(struct trigger *trigger, char option, const char *text, enum match_style style,
                  struct pool *pool, struct error *error);

/*
 * Parses specs that have no pattern, such as "@arg1/s". Invalid specs give no values. False when
 * memory runs out.
 */
bool trigger_parse_values(struct trigger *trigger, const char *specs, bool of_result,
                          struct pool *pool);
void trigger_free(struct trigger *trigger);

/* Returns the action that `word` may be a misspelling of, or NULL. */
const char *action_resembling(const char *word);
