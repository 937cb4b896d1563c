/*
 * The functions of a recording, by their ids in the trace. Id 0 is no function.
 * While the table is pinned its entries do not move, so any thread may read them while one adds.
 */
#pragma once

#include "base/array.h"
#include "plan/values/call_spec.h"
#include "protocol/rule.h"

/* What consumers have learnt of a function. Two of them may lose each other's updates. */
struct function_pace {
	_Atomic bool is_ordered;
	_Atomic uint8_t waits;     /* how often a thread was blocked in it */
	_Atomic uint8_t summonses; /* how often threads were told that it is ordered */
	_Atomic uint32_t heat;     /* its short calls less its long ones, since `heat_since` */
	_Atomic uint64_t heat_since;

	/* Its turns in untimed runs: the times between two events in which it was the innermost
	 * one. */
	_Atomic uint64_t turns;
	_Atomic uint64_t exits;      /* those that ended its call */
	_Atomic uint64_t edges;      /* those at an end of a run, which have a timed hook in them */
	_Atomic uint64_t given_time; /* what the trace has for all of them */
	_Atomic uint64_t polled_time;
};

/* What the recorder needs to know of a function in the trace. */
struct traced_function {
	struct rule rule;
	const struct call_spec *spec; /* or NULL */
	bool is_hooked_by_name;
	bool is_python;
	bool is_lock;    /* report --locks needs every one of its calls */
	uint8_t descent; /* by --budget: an enum descent */
	bool has_counter;
	bool may_lose_exit;    /* it has moved down, or its tail calls lead to one that has */
	bool stays_hooked;     /* while tracing is off */
	bool makes_tail_calls; /* see FUNCTION_MAKES_TAIL_CALLS */
	bool stays_timed;      /* an option names it, or it may wait */
	bool is_library_call;
	bool splits_stack;     /* built with -fsplit-stack */
	bool is_traced_import; /* a library call that some plan hooks */
	bool may_be_ordered;   /* its trampolines have the code for that */
	/* Its exits are not patched, or a consumer did not see the end of a call. */
	_Atomic bool has_estimated_ends;
	uint8_t leading_registers; /* see leading_registers_of() */
	struct plain_integers plain_arguments, plain_result;
	uint32_t pseudo_flags; /* if it is no code: its enum trace_function_flag */
	struct function_pace pace;
	uint64_t sampled_time; /* in its own code: see struct sample_totals */
};

/* Without the hooks of a function with a filter or a trigger, other calls would be wrong. */
static inline bool may_move_down(const struct traced_function *function)
{
	return !function->is_lock &&
	       !(function->rule.actions & (ACTIONS_ON_OTHERS | ACTION_CALLER | ACTION_TRACE));
}

/* All zero is an empty one. Free `items` when done. */
struct function_table {
	struct traced_function *items;
	_Atomic size_t count; /* grows only once the new entry is whole */
	size_t capacity;
	bool is_pinned;
};

/* Whether there is room for so many more functions. A table that is not pinned grows. */
bool function_table_reserve(struct function_table *table, size_t room);

/* Gives the function the next id. False if there is no room. One thread may add at a time. */
bool function_table_add(struct function_table *table, const struct traced_function *function);

/* Leaves room for so many more functions. False when memory runs out. */
bool function_table_pin(struct function_table *table, size_t room);
void function_table_unpin(struct function_table *table);
