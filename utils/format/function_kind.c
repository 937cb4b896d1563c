#include "format/function_kind.h"

enum {
	OFF_CPU_TRAITS = TRAIT_OFF_CPU | TRAIT_UNNAMED | TRAIT_HIDDEN_OUTSIDE,
	EVENT_TRAITS = TRAIT_EVENT | TRAIT_INSTANT | TRAIT_UNNAMED,
};

const struct kind_row function_kinds[KIND_COUNT] = {
	[KIND_CODE] = { 0, TRAIT_CODE | TRAIT_HOOKED, NULL },
	[KIND_LIBRARY_CALL] = { TRACE_LIBRARY_CALL, TRAIT_CODE | TRAIT_HOOKED, NULL },
	[KIND_BLOCKED] = { TRACE_BLOCKED, OFF_CPU_TRAITS, "off-cpu" },
	[KIND_PREEMPTED] = { TRACE_PREEMPTED, OFF_CPU_TRAITS, "off-cpu" },
	[KIND_SYSTEM_CALL] = { TRACE_SYSTEM_CALL, TRAIT_HIDDEN_OUTSIDE, "syscall" },
	[KIND_ZONE] = { TRACE_ZONE, TRAIT_HOOKED, "zone" },
	[KIND_MARK] = { TRACE_MARK, TRAIT_HOOKED | TRAIT_INSTANT, "mark" },
	[KIND_COUNTER] = { TRACE_COUNTER, TRAIT_HOOKED | TRAIT_INSTANT, "counter" },
	[KIND_EVENT] = { TRACE_EVENT, EVENT_TRAITS, "event" },
	[KIND_DEFAULT_EVENT] = { TRACE_EVENT | TRACE_BY_DEFAULT,
	                         EVENT_TRAITS | TRAIT_HIDDEN_OUTSIDE, "event" },
	[KIND_SAMPLED] = { TRACE_SAMPLED, TRAIT_CODE | TRAIT_SAMPLED, "sampled" },
	[KIND_UNKNOWN] = { 0, TRAIT_HOOKED, NULL },
};

/* The last row that matches wins, so a row with more bits must follow the row that it narrows. */
enum function_kind kind_from_flags(uint32_t flags)
{
	for (enum function_kind kind = KIND_UNKNOWN - 1; kind > KIND_CODE; kind--)
		if ((flags & function_kinds[kind].flags) == function_kinds[kind].flags)
			return kind;
	return flags & ~(uint32_t)TRACE_AWAITS ? KIND_UNKNOWN : KIND_CODE;
}

kind_set kinds_with(uint32_t any_of_traits)
{
	kind_set kinds = 0;

	for (enum function_kind kind = KIND_CODE; kind < KIND_COUNT; kind++)
		if (kind_has(kind, any_of_traits))
			kinds |= kind_bit(kind);
	return kinds;
}
