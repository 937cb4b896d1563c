/* One item of -E: PROVIDER:NAME[@kernel], or with @argN/FORMAT for a probe's arguments. */
#pragma once

#include "filter/trigger.h"

struct event_pattern {
	const char *text; /* as it was typed */
	struct pattern provider, name;
	bool is_in_kernel;
	uint8_t formats[MAX_ARGUMENTS]; /* enum value_format, plus 1; or 0 */
	size_t match_count;
};

/* The pattern's strings are kept in `pool`. Free the pattern even after a failure. */
int event_pattern_parse(struct event_pattern *pattern, const char *text, enum match_style style,
                        struct pool *pool, struct error *error);
void event_pattern_free(struct event_pattern *pattern);

/* Also adds a match to the pattern's count. */
bool event_pattern_matches(struct event_pattern *pattern, const char *provider, const char *name);
