/* When the loader only tells of a program, as for ldd, it must not be given the runtime. */
#pragma once

#include <stdbool.h>

enum loader_errand {
	LISTS_BY_VARIABLE = 1,
	LISTS_IF_RUN_BY_HAND = 2, /* by its options, if the program is the loader itself */
};

static inline bool has_prefix(const char *text, const char *prefix)
{
	while (*prefix && *text == *prefix)
		text++, prefix++;
	return !*prefix;
}

/* Either list may be NULL. Returns bits of enum loader_errand. */
static inline unsigned loader_errand(char *const *argv, char *const *environment)
{
	unsigned errand = 0;

	for (; environment && *environment; environment++)
		if (has_prefix(*environment, "LD_TRACE_LOADED_OBJECTS="))
			errand = LISTS_BY_VARIABLE;
	/* The loader's other options have a value, or make it exit at once. */
	while (argv && *argv && *++argv && has_prefix(*argv, "--")) {
		if (has_prefix(*argv, "--list") || has_prefix(*argv, "--verify"))
			return errand | LISTS_IF_RUN_BY_HAND;
		argv += !has_prefix(*argv, "--inhibit-cache");
	}
	return errand;
}
