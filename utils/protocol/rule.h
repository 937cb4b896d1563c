/*
 * What the filters and triggers mean. The runtime, the recorder and the readers all decide by these
 * few functions, so a filter gives the same calls whether it is applied early or late.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum action {
	ACTION_FILTER = 1 << 0,
	ACTION_NOTRACE = 1 << 1,
	ACTION_CALLER = 1 << 2,
	ACTION_HIDE = 1 << 3,
	ACTION_DEPTH = 1 << 4,
	ACTION_TIME = 1 << 5,
	ACTION_SIZE = 1 << 6,
	ACTION_TRACE = 1 << 7,
	ACTION_TRACE_ON = 1 << 8,
	ACTION_TRACE_OFF = 1 << 9,
	ACTION_FINISH = 1 << 10,
	ACTION_CONDITION = 1 << 11,
	ACTION_BACKTRACE = 1 << 12,
	ACTION_COLOR = 1 << 13,
	ACTION_CALLSITE = 1 << 14,
	ACTION_RECOVER = 1 << 15, /* accepted, and without effect */
	ACTION_VALUES = 1 << 16,
	ACTION_ELSEWHERE = 1 << 17, /* left out by -L or --no-libcall, triggers and all */
	ACTION_SNAPSHOT = 1 << 18,
	ACTION_READ = 1 << 19,

	/* Those that matter even when the call itself is not shown. */
	ACTIONS_ON_OTHERS = ACTION_FILTER | ACTION_NOTRACE | ACTION_DEPTH | ACTION_TIME |
	                    ACTION_SIZE | ACTION_TRACE_ON | ACTION_TRACE_OFF | ACTION_FINISH |
	                    ACTION_SNAPSHOT,
};

/* As sets, so that "at most" is less or equal. */
enum comparison {
	IS_LESS = 1,
	IS_EQUAL = 2,
	IS_GREATER = 4,
	SHARES_BITS = 8,
};

struct condition {
	int64_t operand;
	uint8_t argument; /* an integer argument, from 0 */
	uint8_t comparison;
	uint8_t size;
	bool is_signed;

	/* If the argument's type is narrow: the top of its register is no part of it. */
	uint8_t spare_bits;
	bool is_argument_signed;
};

/* All that the options say about one function. */
struct rule {
	uint32_t actions;
	uint32_t depth;
	uint32_t min_size;
	uint32_t own_size;
	uint64_t min_time;
	uint64_t snapshot_time;
	struct condition condition;
	uint8_t sampled_counters; /* a bit for each enum counter_kind */
};

enum filter_region {
	REGION_INSIDE,
	REGION_OUTSIDE, /* there is a -F, and no caller matches it */
	REGION_BLOCKED, /* below a -N */
};

#define UNLIMITED_DEPTH UINT32_MAX

/* What a call passes on to its callees. Every stack starts with the one that the options give. */
struct scope {
	uint64_t min_time;
	uint32_t levels_left;
	uint32_t min_size : 30;
	uint32_t region : 2;
};

static inline bool scope_is_wide_open(const struct scope *scope)
{
	return scope->region == REGION_INSIDE && scope->levels_left == UNLIMITED_DEPTH;
}

static inline bool condition_holds(const struct condition *condition, uint64_t word)
{
	uint64_t top = word << condition->spare_bits;
	uint64_t argument = condition->is_argument_signed
	                            ? (uint64_t)((int64_t)top >> condition->spare_bits)
	                            : top >> condition->spare_bits;
	unsigned unused = 64 - 8U * condition->size;
	uint64_t left = argument << unused, right = (uint64_t)condition->operand << unused;
	bool is_less = condition->is_signed ? (int64_t)left < (int64_t)right : left < right;

	if (condition->comparison == SHARES_BITS)
		return (left & right) != 0;
	return condition->comparison & (left == right ? IS_EQUAL : is_less ? IS_LESS : IS_GREATER);
}

/*
 * The first half of an entry: turns the caller's scope into this call's, and says whether the call
 * is reached at all. Its triggers fire only if so. `applies` is false if its condition fails.
 */
static inline bool scope_enter(struct scope *scope, const struct scope *root,
                               const struct rule *rule, bool applies)
{
	if (applies && (rule->actions & ACTION_NOTRACE))
		scope->region = REGION_BLOCKED;
	if (scope->region == REGION_BLOCKED)
		return false;
	if (applies && (rule->actions & ACTION_FILTER)) {
		scope->region = REGION_INSIDE;
		scope->levels_left = root->levels_left;
	}
	if (scope->region == REGION_OUTSIDE || (rule->actions & ACTION_ELSEWHERE))
		return false;
	if (rule->actions & ACTION_DEPTH)
		scope->levels_left = rule->depth;
	if (rule->actions & ACTION_TIME)
		scope->min_time = rule->min_time;
	if (rule->actions & ACTION_SIZE)
		scope->min_size = rule->min_size;
	return true;
}

/* The second half, for a call that is reached while tracing is on: whether it takes a level. */
static inline bool scope_admit(struct scope *scope, const struct rule *rule)
{
	if (!scope->levels_left || (rule->actions & ACTION_HIDE) ||
	    rule->own_size < scope->min_size)
		return false;
	if (scope->levels_left != UNLIMITED_DEPTH)
		scope->levels_left--;
	return true;
}

/* On exit: whether an admitted call is kept for its own sake. Its callers are then kept too. */
static inline bool scope_keeps(const struct scope *scope, const struct rule *rule,
                               bool has_caller_filter, uint64_t duration)
{
	return (rule->actions & ACTION_TRACE) ||
	       (duration >= scope->min_time &&
	        (!has_caller_filter || (rule->actions & ACTION_CALLER)));
}
