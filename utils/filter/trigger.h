/* One item of -F, -T, -A and their kin: PATTERN[@TOKEN,TOKEN...]. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "base/pool.h"
#include "filter/pattern.h"
#include "filter/value_spec.h"
#include "protocol/counter_sample.h"
#include "protocol/rule.h"

#define NO_KERNEL_FUNCTIONS                                                                        \
	"tracery does not trace the kernel's own functions; -k shows system calls, and -E "        \
	"SYSTEM:NAME@kernel tracepoints"

extern const char *const counter_names[COUNTER_KINDS];

struct trigger {
	char option;      /* the short option that it came from */
	const char *text; /* as it was typed */
	struct pattern pattern;
	const char *module; /* or NULL */
	struct rule rule;
	uint32_t cleared_actions;
	uint8_t color; /* an index in trigger_colors */
	bool wants_automatic_arguments, wants_automatic_result;
	ARRAY(struct value_spec) values;
	size_t match_count;
	bool replaces_condition; /* its own first one, or that of an earlier trigger */
};

enum {
	TRIGGER_COLOR_COUNT = 8
};
extern const char *const trigger_colors[TRIGGER_COLOR_COUNT];

/* The trigger's strings are kept in `pool`. Free the trigger even after a failure. */
int trigger_parse(struct trigger *trigger, char option, const char *text, enum match_style style,
                  struct pool *pool, struct error *error);

/* For specs with no pattern, as "@arg1/s". Bad ones give no values. False when memory runs out. */
bool trigger_parse_values(struct trigger *trigger, const char *specs, bool of_result,
                          struct pool *pool);
void trigger_free(struct trigger *trigger);

/* The action that a word may be a slip for, or NULL. */
const char *action_resembling(const char *word);
