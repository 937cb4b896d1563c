/* Warnings about filters. For a pattern that matched nothing, they suggest similar names. */
#pragma once

#include "base/buffer.h"
#include "filter/filter.h"

enum {
	MAX_SUGGESTIONS = 3
};

struct suggestions {
	const char *wanted;
	size_t count;
	struct {
		size_t distance;
		char name[128];
	} best[MAX_SUGGESTIONS];
};

void suggestions_consider(struct suggestions *suggestions, const char *mangled_name);

/* Appends the whole warning about a trigger that matched nothing. */
void put_unmatched(struct buffer *out, const struct trigger *trigger,
                   const struct suggestions *suggestions);

/* "; did you mean a or b?", or nothing. */
void put_suggestions(struct buffer *out, const struct suggestions *suggestions);

void tell_of_replaced_conditions(const struct filter *filter, void (*tell)(const char *sentence));
