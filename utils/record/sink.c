/*
 * Under -t or -C, whether a call is kept shows only when it ends. Its entry is held back until
 * then, or until one of its callees is kept.
 */
#include "record/sink.h"

#include <errno.h>

enum gate_state {
	GATE_HIDDEN,
	GATE_HELD,
	GATE_WRITTEN,
};

static void write_call(struct sink *sink, const struct stack *stack, const struct open_call *call,
                       const struct bytes *values)
{
	struct task_writer *writer = &sink->writer;

	if (!call->flags && call->start >= writer->time &&
	    call->origin == call->start - stack->calls.paused)
		write_entry(writer, call->function, call->start, values);
	else
		write_earlier_entry(writer, call, MAX(call->start, writer->time), values);
}

static void write_held_entries(struct sink *sink, struct stack *stack)
{
	for (; stack->written_gates < stack->gates.count; stack->written_gates++) {
		struct gate *gate = &stack->gates.items[stack->written_gates];
		size_t end = gate == &ARRAY_LAST(&stack->gates) ? stack->held_values.size
		                                                : gate[1].values_start;

		if (gate->state != GATE_HELD)
			continue;
		gate->state = GATE_WRITTEN;
		if (end == gate->values_start) {
			write_call(sink, stack, &gate->call, NULL);
		} else {
			struct bytes values = bytes_of(stack->held_values.data + gate->values_start,
			                               end - gate->values_start);

			write_call(sink, stack, &gate->call, &values);
		}
	}
}

static bool has_caller_filter(const struct sink *sink)
{
	return sink->planner->settings.filter->keeps_only_callers;
}

void sink_enter_slowly(struct sink *sink, struct stack *stack, uint32_t tag, uint64_t time,
                       const struct bytes *values, unsigned flags)
{
	struct open_call call = { time, time - stack->calls.paused, 0, tag_id(tag), flags };

	if (!sink->is_filtered) {
		write_call(sink, stack, &call, values);
		return;
	}
	if (!ARRAY_RESERVE(&stack->gates, stack->gates.count + 1)) {
		sink->writer.trace->error = ENOMEM;
		return;
	}

	struct filter *filter = sink->planner->settings.filter;
	const struct scope *root = &filter->root;
	const struct rule *rule = &sink->planner->functions.items[call.function].rule;
	struct gate *gate = &stack->gates.items[stack->gates.count];
	struct scope scope = stack->gates.count++ ? gate[-1].scope : *root;
	if (gate == stack->gates.items)
		filter->has_judged_calls = true;
	else if (UNLIKELY(gate[-1].call.start < filter->filter_since) && scope.zone == ZONE_INSIDE)
		scope.zone = ZONE_OUTSIDE;
	if (tag & TAG_BLOCKED)
		scope.zone = ZONE_BLOCKED;

	bool is_admitted = scope_enter(&scope, root, rule, !(tag & TAG_CONDITION_FAILED)) &&
	                   !(tag & TAG_WHILE_OFF) && scope_admit(&scope, rule);
	*gate = (struct gate){ scope, call, (uint32_t)stack->held_values.size,
		               is_admitted ? GATE_HELD : GATE_HIDDEN };
	if (!is_admitted)
		return;
	if (values)
		buffer_put(&stack->held_values, values->next, bytes_left(values));
	if (scope_keeps(&scope, rule, has_caller_filter(sink), 0))
		write_held_entries(sink, stack);
}

void sink_exit_filtered(struct sink *sink, struct stack *stack, uint64_t time, unsigned flags,
                        const struct bytes *values)
{
	if (!stack->gates.count)
		return;

	const struct gate *gate = &ARRAY_LAST(&stack->gates);
	const struct rule *rule = &sink->planner->functions.items[gate->call.function].rule;
	if (gate->state == GATE_HELD && scope_keeps(&gate->scope, rule, has_caller_filter(sink),
	                                            call_total(&stack->calls, &gate->call, time)))
		write_held_entries(sink, stack);
	if (UNLIKELY(rule->actions & ACTION_SNAPSHOT) && gate->scope.zone == ZONE_INSIDE &&
	    !(flags & CALL_UNFINISHED) &&
	    call_total(&stack->calls, &gate->call, time) >= rule->snapshot_time)
		*sink->wants_snapshot = true;
	if (gate->state == GATE_WRITTEN)
		write_exit(&sink->writer, time, flags, values);
	stack->held_values.size = MIN(stack->held_values.size, gate->values_start);
	stack->gates.count--;
	stack->written_gates = MIN(stack->written_gates, stack->gates.count);
}
