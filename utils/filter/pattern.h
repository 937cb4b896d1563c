/* A function name as the user types it: a whole name, a regular expression or a glob. */
#pragma once

#include <regex.h>

#include "base/common.h"

enum match_style {
	MATCH_REGEX,
	MATCH_GLOB,
	MATCH_SIMPLE,
};

struct pattern {
	char *text;
	enum match_style style; /* MATCH_SIMPLE if the text has no special character */
	bool matches_all;
	regex_t regex;
};

/* False when memory runs out. */
bool pattern_init(struct pattern *pattern, const char *text, enum match_style style);
void pattern_free(struct pattern *pattern);
bool pattern_matches(const struct pattern *pattern, const char *name);

/* A plain pattern matches the end of the path, or the end of a directory in it. */
bool pattern_matches_path(const struct pattern *pattern, const char *path);
