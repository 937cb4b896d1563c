/*
 * Whatever happens in a thread is stored as a call of a function. The kind says what that function
 * stands for, and the kind's traits say how readers treat it. A new kind needs a bit of enum
 * trace_function_flag, a name here, and a row in function_kind.c.
 */
#pragma once

#include "format/format.h"

enum function_kind {
	KIND_CODE,
	KIND_LIBRARY_CALL,
	KIND_BLOCKED,
	KIND_PREEMPTED,
	KIND_SYSTEM_CALL,
	KIND_ZONE,
	KIND_MARK,
	KIND_COUNTER,
	KIND_EVENT,
	KIND_DEFAULT_EVENT, /* an event that no option named */
	KIND_SAMPLED,
	KIND_UNKNOWN, /* a later release wrote it */
	KIND_COUNT,
};

enum function_trait {
	TRAIT_CODE = 1 << 0,           /* it has an address and a size, and may have a source */
	TRAIT_HOOKED = 1 << 1,         /* recording it cost the program the time of a hook */
	TRAIT_INSTANT = 1 << 2,        /* it takes no time */
	TRAIT_OFF_CPU = 1 << 3,        /* the thread did not run meanwhile */
	TRAIT_EVENT = 1 << 4,          /* it has no row in a report and no node in a graph */
	TRAIT_UNNAMED = 1 << 5,        /* only its exact name matches it, and no pattern */
	TRAIT_HIDDEN_OUTSIDE = 1 << 6, /* by default it is shown only inside a call */
	TRAIT_SAMPLED = 1 << 7,        /* its calls are made up from samples, and have no count */
};

struct kind_row {
	uint32_t flags;       /* the stored bits that stand for the kind */
	uint32_t traits;      /* enum function_trait */
	const char *category; /* in a timeline, or NULL */
};

extern const struct kind_row function_kinds[KIND_COUNT];

enum function_kind kind_from_flags(uint32_t flags);

static inline bool kind_has(enum function_kind kind, uint32_t any_of_traits)
{
	return function_kinds[kind].traits & any_of_traits;
}

/* A set of kinds has one bit for each. */
typedef uint32_t kind_set;

static inline kind_set kind_bit(enum function_kind kind)
{
	return 1U << kind;
}

kind_set kinds_with(uint32_t any_of_traits);
