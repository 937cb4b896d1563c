/* Under -t or -C, an entry waits in the stack's backlog until its call proves worth keeping. */
#include "consume/call_filter.h"

#include <errno.h>

enum filter_frame_state {
	FILTER_HIDDEN,
	FILTER_HELD,
	FILTER_WRITTEN,
};

/* An instant, or else the entry of the filter frame at its depth. */
struct held_event {
	struct held held;
	uint32_t instant; /* its function, or 0 */
	uint64_t time;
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

ALWAYS_INLINE void hold(struct record_filter *record_filter, struct stack *stack, size_t depth,
                        uint32_t instant, uint64_t time, struct bytes values)
{
	struct held_event *event = backlog_hold(&stack->backlog, sizeof(*event), depth, values);

	if (event)
		*event = (struct held_event){ event->held, instant, time };
	else
		record_filter->writer.trace->error = ENOMEM;
}

static void write_backlog(struct record_filter *record_filter, struct stack *stack)
{
	const struct held_event *event;
	struct bytes values;

	while ((event = backlog_release(&stack->backlog, SIZE_MAX, &values))) {
		struct filter_frame *filter_frame = &stack->filter_frames.items[event->held.depth];

		if (event->instant) {
			write_instant(record_filter, event->instant, event->time, values);
			continue;
		}
		filter_frame->state = FILTER_WRITTEN;
		write_call(record_filter, stack, &filter_frame->call,
		           bytes_left(&values) ? &values : NULL);
	}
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

/* As reach(), but says whether the call is shown. */
ALWAYS_INLINE bool admit(struct record_filter *record_filter, const struct stack *stack,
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
	struct scope scope = { 0 };

	follow_filter(record_filter, stack);
	if (record_filter->is_filtered && !admit(record_filter, stack, tag, &scope))
		return;
	if (!backlog_is_empty(&stack->backlog)) {
		size_t caller = backlog_newest(&stack->backlog)->depth;

		if (!is_kept(record_filter, stack, &stack->filter_frames.items[caller], time) &&
		    !scope_keeps(&scope, rule, has_caller_filter(record_filter), 0)) {
			hold(record_filter, stack, caller, tag_id(tag), time, values);
			return;
		}
		write_backlog(record_filter, stack);
	}
	write_instant(record_filter, tag_id(tag), time, values);
}

static inline struct open_call call_beginning(const struct stack *stack, uint32_t tag,
                                              uint64_t time, unsigned flags)
{
	return (struct open_call){ time, time - stack->calls.paused, 0, tag_id(tag), flags };
}

void record_filter_enter_slowly(struct record_filter *record_filter, struct stack *stack,
                                uint32_t tag, uint64_t time, const struct bytes *values,
                                unsigned flags)
{
	if (!record_filter->is_filtered) {
		struct open_call call = call_beginning(stack, tag, time, flags);

		write_call(record_filter, stack, &call, values);
		return;
	}
	follow_filter(record_filter, stack);
	if (!ARRAY_RESERVE(&stack->filter_frames, stack->filter_frames.count + 1)) {
		record_filter->writer.trace->error = ENOMEM;
		return;
	}

	const struct rule *rule = &record_filter->planner->functions.items[tag_id(tag)].rule;
	size_t depth = stack->filter_frames.count;
	struct filter_frame *filter_frame = &stack->filter_frames.items[depth];

	filter_frame->call = call_beginning(stack, tag, time, flags);

	bool is_admitted = admit(record_filter, stack, tag, &filter_frame->scope);
	stack->filter_frames.count++;
	if (!is_admitted) {
		filter_frame->state = FILTER_HIDDEN;
	} else if (scope_keeps(&filter_frame->scope, rule, has_caller_filter(record_filter), 0)) {
		write_backlog(record_filter, stack);
		filter_frame->state = FILTER_WRITTEN;
		write_call(record_filter, stack, &filter_frame->call,
		           values && bytes_left(values) ? values : NULL);
	} else {
		filter_frame->state = FILTER_HELD;
		hold(record_filter, stack, depth, 0, 0, values ? *values : (struct bytes){ 0 });
	}
}

bool record_filter_has_written(const struct stack *stack, size_t depth)
{
	return !stack->filter_frames.count ||
	       stack->filter_frames.items[depth - 1].state == FILTER_WRITTEN;
}

bool record_filter_has_written_top(const struct stack *stack)
{
	return record_filter_has_written(stack, stack->filter_frames.count);
}

bool record_filter_hides_all_callers(struct record_filter *record_filter, struct stack *stack)
{
	follow_filter(record_filter, stack);
	return stack->filter_frames.count && !stack->calls.calls.count &&
	       backlog_is_empty(&stack->backlog);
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
		write_backlog(record_filter, stack);
	if (UNLIKELY(rule->actions & ACTION_SNAPSHOT) &&
	    filter_frame->scope.region == REGION_INSIDE && !(flags & CALL_UNFINISHED) &&
	    call_total(&stack->calls, &filter_frame->call, time) >= rule->snapshot_time)
		raise_flag(&record_filter->news->wants_snapshot);
	if (filter_frame->state == FILTER_WRITTEN)
		write_exit(&record_filter->writer, time, flags, values);
	backlog_drop(&stack->backlog, --stack->filter_frames.count);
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
	       (passage->min_time || backlog_is_empty(&stack->backlog));
}

void record_filter_adopt(struct record_filter *record_filter, struct stack *stack,
                         const struct open_call *first, const struct open_call *end,
                         bool are_written)
{
	for (const struct open_call *call = first; call < end; call++) {
		struct filter_frame filter_frame = { scope_for_callees(record_filter, stack), *call,
			                             are_written ? FILTER_WRITTEN : FILTER_HELD };

		filter_frame.call.children = 0;
		scope_admit(&filter_frame.scope,
		            &record_filter->planner->functions.items[call->function].rule);
		if (!ARRAY_PUSH(&stack->filter_frames, filter_frame))
			record_filter->writer.trace->error = ENOMEM;
		else if (!are_written)
			hold(record_filter, stack, stack->filter_frames.count - 1, 0, 0,
			     (struct bytes){ 0 });
	}
}
