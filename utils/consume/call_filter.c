/*
 * Under -t or -C, whether a call is kept shows only when it ends. Its entry is held back until
 * then, or until one of its callees is kept. So are the instants inside it.
 */
#include "consume/call_filter.h"

#include <errno.h>

enum filter_frame_state {
	FILTER_HIDDEN,
	FILTER_HELD,
	FILTER_WRITTEN,
};

static void write_call(struct record_filter *record_filter, const struct stack *stack,
                       const struct open_call *call, const struct bytes *values)
{
	struct task_writer *writer = &record_filter->writer;

	if (!call->flags && call->start >= writer->time &&
	    call->origin == call->start - stack->calls.paused)
		write_entry(writer, call->function, call->start, values);
	else
		write_earlier_entry(writer, call, MAX(call->start, writer->time), values);
	if (record_filter->planner->functions.items[call->function].pseudo_flags & TRACE_OFF_CPU)
		writer->header.call_count--;
}

static void write_instant(struct record_filter *record_filter, uint32_t function, uint64_t time,
                          struct bytes values)
{
	time = MAX(time, record_filter->writer.time);
	write_entry(&record_filter->writer, function, time, bytes_left(&values) ? &values : NULL);
	record_filter->writer.header.call_count--;
	write_exit(&record_filter->writer, time, 0, NULL);
}

static struct bytes part_of(const struct buffer *held, size_t start, size_t end)
{
	return start < end ? bytes_of(held->data + start, end - start) : (struct bytes){ 0 };
}

static void write_held_instants(struct record_filter *record_filter, struct bytes held)
{
	struct held_instant instant;

	while (bytes_left(&held) >= sizeof(instant)) {
		memcpy(&instant, bytes_take(&held, sizeof(instant)).next, sizeof(instant));
		write_instant(record_filter, instant.function, instant.time,
		              bytes_take(&held, instant.values_size));
	}
}

static void write_held_entries(struct record_filter *record_filter, struct stack *stack)
{
	for (; stack->written_frames < stack->filter_frames.count; stack->written_frames++) {
		struct filter_frame *filter_frame =
			&stack->filter_frames.items[stack->written_frames];
		bool is_last = filter_frame == &ARRAY_LAST(&stack->filter_frames);
		struct bytes values =
			part_of(&stack->held_values, filter_frame->values_start,
		                is_last ? stack->held_values.size : filter_frame[1].values_start);

		if (filter_frame->state == FILTER_HELD) {
			filter_frame->state = FILTER_WRITTEN;
			write_call(record_filter, stack, &filter_frame->call,
			           bytes_left(&values) ? &values : NULL);
		}
		if (UNLIKELY(stack->held_instants.size))
			write_held_instants(record_filter,
			                    part_of(&stack->held_instants,
			                            filter_frame->instants_start,
			                            is_last ? stack->held_instants.size
			                                    : filter_frame[1].instants_start));
	}
	stack->held_instants.size = 0;
}

static bool has_caller_filter(const struct record_filter *record_filter)
{
	return record_filter->planner->settings.filter->keeps_only_callers;
}

/* The filter has changed in mid-run, or has only now begun. What is open stays in or out as it is,
 * but passes on what the new rules say. */
static __attribute__((noinline)) void judge_open_calls_again(struct record_filter *record_filter,
                                                             struct stack *stack)
{
	const struct filter *filter = record_filter->planner->settings.filter;
	struct scope scope = filter->root;

	stack->filter_revision = filter->revision;
	if (!stack->filter_frames.count) {
		FOR_EACH(call, &stack->calls.calls)
			if (!ARRAY_PUSH(&stack->filter_frames,
			                (struct filter_frame){ .call = *call,
			                                       .state = FILTER_WRITTEN }))
				record_filter->writer.trace->error = ENOMEM;
		stack->written_frames = stack->filter_frames.count;
	}
	for (size_t i = 0; i < stack->filter_frames.count; i++) {
		const struct rule *rule =
			&record_filter->planner->functions
				 .items[stack->filter_frames.items[i].call.function]
				 .rule;
		uint32_t tag = stack->frames + i < stack->last ? stack->frames[i + 1].tag : 0;

		if (scope_enter(&scope, &filter->root, rule, !(tag & TAG_CONDITION_FAILED)) &&
		    !(tag & TAG_WHILE_OFF))
			scope_admit(&scope, rule);
		stack->filter_frames.items[i].scope = scope;
	}
}

static inline void follow_filter(struct record_filter *record_filter, struct stack *stack)
{
	if (UNLIKELY(stack->filter_revision != record_filter->planner->settings.filter->revision))
		judge_open_calls_again(record_filter, stack);
}

/* What the top filter frame passes on. */
static inline struct scope scope_for_callees(struct record_filter *record_filter,
                                             const struct stack *stack)
{
	const struct filter *filter = record_filter->planner->settings.filter;

	if (!stack->filter_frames.count) {
		raise_flag(&record_filter->news->has_judged_calls);
		return filter->root;
	}

	const struct filter_frame *caller = &ARRAY_LAST(&stack->filter_frames);
	struct scope scope = caller->scope;
	if (UNLIKELY(caller->call.start < filter->filter_since) && scope.region == REGION_INSIDE)
		scope.region = REGION_OUTSIDE;
	return scope;
}

/* Works out the scope of a call from the top filter frame, and says whether the call is reached. */
static inline bool reach(struct record_filter *record_filter, const struct stack *stack,
                         uint32_t tag, struct scope *scope)
{
	const struct filter *filter = record_filter->planner->settings.filter;
	const struct rule *rule = &record_filter->planner->functions.items[tag_id(tag)].rule;

	*scope = scope_for_callees(record_filter, stack);
	if (tag & TAG_BLOCKED)
		scope->region = REGION_BLOCKED;
	return scope_enter(scope, &filter->root, rule, !(tag & TAG_CONDITION_FAILED));
}

/* The same, but whether it is shown. */
static inline bool admit(struct record_filter *record_filter, const struct stack *stack,
                         uint32_t tag, struct scope *scope)
{
	return reach(record_filter, stack, tag, scope) && !(tag & TAG_WHILE_OFF) &&
	       scope_admit(scope, &record_filter->planner->functions.items[tag_id(tag)].rule);
}

bool record_filter_reaches(struct record_filter *record_filter, struct stack *stack, uint32_t tag)
{
	follow_filter(record_filter, stack);
	return reach(record_filter, stack, tag, &(struct scope){ 0 });
}

static inline bool is_kept(const struct record_filter *record_filter, const struct stack *stack,
                           const struct filter_frame *filter_frame, uint64_t time)
{
	return scope_keeps(
		&filter_frame->scope,
		&record_filter->planner->functions.items[filter_frame->call.function].rule,
		has_caller_filter(record_filter),
		call_total(&stack->calls, &filter_frame->call, time));
}

void record_filter_instant(struct record_filter *record_filter, struct stack *stack, uint32_t tag,
                           uint64_t time, struct bytes values)
{
	const struct rule *rule = &record_filter->planner->functions.items[tag_id(tag)].rule;
	const struct filter_frame *caller = NULL;
	struct scope scope = { 0 };

	follow_filter(record_filter, stack);
	if (record_filter->is_filtered && !admit(record_filter, stack, tag, &scope))
		return;
	for (size_t i = stack->filter_frames.count; !caller && i > stack->written_frames; i--)
		if (stack->filter_frames.items[i - 1].state == FILTER_HELD)
			caller = &stack->filter_frames.items[i - 1];
	if (caller && !is_kept(record_filter, stack, caller, time) &&
	    !scope_keeps(&scope, rule, has_caller_filter(record_filter), 0)) {
		struct held_instant instant = { time, tag_id(tag), (uint32_t)bytes_left(&values) };

		buffer_put(&stack->held_instants, &instant, sizeof(instant));
		buffer_put(&stack->held_instants, values.next, instant.values_size);
		return;
	}
	write_held_entries(record_filter, stack);
	write_instant(record_filter, tag_id(tag), time, values);
}

void record_filter_enter_slowly(struct record_filter *record_filter, struct stack *stack,
                                uint32_t tag, uint64_t time, const struct bytes *values,
                                unsigned flags)
{
	struct open_call call = { time, time - stack->calls.paused, 0, tag_id(tag), flags };

	if (!record_filter->is_filtered) {
		write_call(record_filter, stack, &call, values);
		return;
	}
	follow_filter(record_filter, stack);
	if (!ARRAY_RESERVE(&stack->filter_frames, stack->filter_frames.count + 1)) {
		record_filter->writer.trace->error = ENOMEM;
		return;
	}

	const struct rule *rule = &record_filter->planner->functions.items[call.function].rule;
	struct filter_frame *filter_frame = &stack->filter_frames.items[stack->filter_frames.count];
	bool is_admitted = admit(record_filter, stack, tag, &filter_frame->scope);

	*filter_frame =
		(struct filter_frame){ filter_frame->scope, call, (uint32_t)stack->held_values.size,
		                       stack->held_instants.size,
		                       is_admitted ? FILTER_HELD : FILTER_HIDDEN };
	stack->filter_frames.count++;
	if (!is_admitted)
		return;
	if (values)
		buffer_put(&stack->held_values, values->next, bytes_left(values));
	if (scope_keeps(&filter_frame->scope, rule, has_caller_filter(record_filter), 0))
		write_held_entries(record_filter, stack);
}

bool record_filter_hides_all_callers(struct record_filter *record_filter, struct stack *stack)
{
	follow_filter(record_filter, stack);
	if (!stack->filter_frames.count || stack->calls.calls.count)
		return false;
	for (size_t i = stack->filter_frames.count; i > stack->written_frames; i--)
		if (stack->filter_frames.items[i - 1].state != FILTER_HIDDEN)
			return false;
	return true;
}

void record_filter_exit_filtered(struct record_filter *record_filter, struct stack *stack,
                                 uint64_t time, unsigned flags, const struct bytes *values)
{
	follow_filter(record_filter, stack);
	if (!stack->filter_frames.count)
		return;

	const struct filter_frame *filter_frame = &ARRAY_LAST(&stack->filter_frames);
	const struct rule *rule =
		&record_filter->planner->functions.items[filter_frame->call.function].rule;
	if (filter_frame->state == FILTER_HELD && is_kept(record_filter, stack, filter_frame, time))
		write_held_entries(record_filter, stack);
	if (UNLIKELY(rule->actions & ACTION_SNAPSHOT) &&
	    filter_frame->scope.region == REGION_INSIDE && !(flags & CALL_UNFINISHED) &&
	    call_total(&stack->calls, &filter_frame->call, time) >= rule->snapshot_time)
		raise_flag(&record_filter->news->wants_snapshot);
	if (filter_frame->state == FILTER_WRITTEN)
		write_exit(&record_filter->writer, time, flags, values);
	stack->held_values.size = MIN(stack->held_values.size, filter_frame->values_start);
	if (filter_frame->state == FILTER_HELD)
		stack->held_instants.size = filter_frame->instants_start;
	stack->filter_frames.count--;
	stack->written_frames = MIN(stack->written_frames, stack->filter_frames.count);
}

bool record_filter_find_passage(struct record_filter *record_filter, struct stack *stack,
                                struct passage *passage)
{
	follow_filter(record_filter, stack);
	if (!stack->filter_frames.count && stack_depth(stack))
		return false;

	struct scope scope = scope_for_callees(record_filter, stack);
	*passage = (struct passage){ has_caller_filter(record_filter) ? UINT64_MAX : scope.min_time,
		                     scope.levels_left, scope.min_size };
	return scope.region == REGION_INSIDE && passage->levels &&
	       (passage->min_time || stack->written_frames == stack->filter_frames.count);
}

void record_filter_adopt(struct record_filter *record_filter, struct stack *stack,
                         const struct open_call *first, const struct open_call *end,
                         bool are_written)
{
	for (const struct open_call *call = first; call < end; call++) {
		struct filter_frame filter_frame = { scope_for_callees(record_filter, stack), *call,
			                             (uint32_t)stack->held_values.size,
			                             stack->held_instants.size,
			                             are_written ? FILTER_WRITTEN : FILTER_HELD };

		filter_frame.call.children = 0;
		scope_admit(&filter_frame.scope,
		            &record_filter->planner->functions.items[call->function].rule);
		if (!ARRAY_PUSH(&stack->filter_frames, filter_frame))
			record_filter->writer.trace->error = ENOMEM;
	}
	if (are_written)
		stack->written_frames = stack->filter_frames.count;
}
