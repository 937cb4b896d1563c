/*
 * Under -t or -C, whether a call is kept shows only when it ends. Its entry is held back until
 * then, or until one of its callees is kept.
 */
#include "read/call_filter.h"

#include "filter/condition.h"
#include "read/fiber_memory.h"
#include "read/values.h"
#include "read/view_private.h"

/* How many suspended stacks keep their state. For another, it is worked out again. */
enum {
	REMEMBERED_STACKS = 256
};

struct level {
	struct scope scope;
	uint64_t start;
	uint64_t absorbed; /* time of callees that were too short, which counts as its own */
	uint32_t function;
	uint32_t shown_depth; /* of its callees */
	uint32_t open_from;   /* from this depth on, so far, every call with no rule is shown */
	bool is_admitted;
	bool is_kept;
	bool has_failed_condition;
};

struct held_entry {
	struct event event;
	struct buffer values;
};

/* An instant is shown if the call around it is, and so is held back with that. */
struct held_instant {
	struct event entry; /* its depth is one more than that of its open caller */
	size_t values_offset;
};

struct stack_state {
	ARRAY(struct level) levels; /* by depth in the trace */
	ARRAY(struct held_entry) held;
	ARRAY(struct held_instant) instants;
	struct buffer instant_values;
	size_t shown_levels; /* the entries of this many have been passed on, if they are admitted
	                      */
};

struct call_filter {
	const struct view *view;
	struct stack_state *stacks[REMEMBERED_STACKS];
	struct pool released_values;
	struct tracing_toggle last_switch; /* of this task */
	bool is_off;
	bool failed;
	bool (*observe)(void *context, const struct event *entry, uint32_t actions);
	void *context;
};

struct call_filter *call_filter_create(const struct view *view)
{
	struct call_filter *call_filter = calloc(1, sizeof(*call_filter));

	if (call_filter) {
		call_filter->view = view;
		call_filter->is_off = view->settings.filter->starts_off;
	}
	return call_filter;
}

void call_filter_free(struct call_filter *call_filter)
{
	for (size_t i = 0; call_filter && i < REMEMBERED_STACKS; i++) {
		if (!call_filter->stacks[i])
			continue;
		FOR_EACH(held, &call_filter->stacks[i]->held)
			buffer_free(&held->values);
		free(call_filter->stacks[i]->held.items);
		free(call_filter->stacks[i]->instants.items);
		buffer_free(&call_filter->stacks[i]->instant_values);
		free(call_filter->stacks[i]->levels.items);
		free(call_filter->stacks[i]);
	}
	if (call_filter)
		pool_free(&call_filter->released_values);
	free(call_filter);
}

void call_filter_observe_triggers(struct call_filter *call_filter,
                                  bool (*observe)(void *context, const struct event *entry,
                                                  uint32_t actions),
                                  void *context)
{
	call_filter->observe = observe;
	call_filter->context = context;
}

/* On a coarse clock, calls before and after a switch share its time. Only their order tells. */
static inline bool is_off_for(struct call_filter *call_filter, const struct event *entry,
                              uint32_t actions)
{
	if (LIKELY(!call_filter->view->switches.count) || call_filter->observe)
		return call_filter->is_off;
	if (actions & (ACTION_TRACE_ON | ACTION_TRACE_OFF))
		call_filter->last_switch =
			(struct tracing_toggle){ entry->start, actions & ACTION_TRACE_OFF };
	return entry->start == call_filter->last_switch.time
	               ? call_filter->last_switch.is_off
	               : was_off_at(&call_filter->view->switches, entry->start - 1,
	                            call_filter->is_off);
}

/* A condition on an argument that was not recorded is taken to hold. */
static bool condition_applies(const struct call_filter *call_filter, const struct event *entry,
                              const struct condition *condition)
{
	const struct trace *trace = call_filter->view->trace;
	const struct signature *signature = trace->functions.items[entry->function].signature;
	const struct parameter *tested = tested_parameter(signature, condition);
	struct value values[MAX_ARGUMENTS];

	if (!tested ||
	    (size_t)(tested - signature->arguments) >= decode_values(trace, entry, values))
		return true;

	const struct value *value = &values[tested - signature->arguments];
	enum value_format format = value->type->format;
	if (is_integer_format(format) || format == VALUE_SYMBOL || format == VALUE_POINTER ||
	    (format == VALUE_STRING && value->is_unreadable))
		return condition_holds(condition, value->number);

	/* Of the address of a string that was read, all that is known is that it is not 0. */
	return format != VALUE_STRING || condition->operand || condition_holds(condition, 1);
}

static inline void pass_on(struct call_filter *call_filter, event_list *out,
                           const struct event *event, uint32_t depth)
{
	if (UNLIKELY(!ARRAY_RESERVE(out, out->count + 1))) {
		call_filter->failed = true;
		return;
	}

	struct event *copy = &out->items[out->count++];
	*copy = *event;
	copy->depth = depth;
}

static const uint8_t *keep_values(struct call_filter *call_filter, const struct buffer *values,
                                  size_t offset, size_t size)
{
	return size && !values->failed
	               ? pool_copy(&call_filter->released_values, values->data + offset, size)
	               : NULL;
}

static void release_instant(struct call_filter *call_filter, const struct stack_state *stack,
                            const struct held_instant *instant, uint64_t earliest, event_list *out)
{
	struct event entry = instant->entry;

	entry.time = entry.start = MAX(entry.time, earliest);
	entry.depth = stack->levels.items[entry.depth - 1].shown_depth;
	entry.values = keep_values(call_filter, &stack->instant_values, instant->values_offset,
	                           entry.values_size);
	call_filter->failed |= !push_instant(out, &entry);
}

static void release_held(struct call_filter *call_filter, struct stack_state *stack, size_t depth,
                         event_list *out)
{
	struct held_instant *instants = stack->instants.items;
	size_t released = 0;
	uint64_t time = 0;

	for (; stack->shown_levels < depth; stack->shown_levels++) {
		struct level *level = &stack->levels.items[stack->shown_levels];

		if (level->is_admitted) {
			struct held_entry *held = &stack->held.items[stack->shown_levels];

			held->event.values =
				keep_values(call_filter, &held->values, 0, held->event.values_size);
			pass_on(call_filter, out, &held->event, level->shown_depth - 1);
			level->is_kept = true;
			time = held->event.time;
		}
		for (; released < stack->instants.count &&
		       instants[released].entry.depth <= stack->shown_levels + 1;
		     released++)
			release_instant(call_filter, stack, &instants[released], time, out);
	}
	if (!released)
		return;
	stack->instants.count -= released;
	memmove(instants, instants + released, stack->instants.count * sizeof(*instants));
}

static void hold_instant(struct call_filter *call_filter, struct stack_state *stack,
                         const struct event *entry)
{
	if (!stack->instants.count)
		stack->instant_values.size = 0;
	call_filter->failed |= !ARRAY_PUSH(
		&stack->instants, (struct held_instant){ *entry, stack->instant_values.size });
	buffer_put(&stack->instant_values, entry->values, entry->values_size);
	call_filter->failed |= stack->instant_values.failed;
	stack->levels.items[entry->depth].is_admitted = false;
}

/* The call at this depth has ended unshown. If it was only hidden, its instants go to its caller.
 */
static void disown_instants(struct stack_state *stack, uint32_t depth, bool is_dropped)
{
	size_t first = stack->instants.count;

	for (; first && stack->instants.items[first - 1].entry.depth > depth; first--)
		stack->instants.items[first - 1].entry.depth = depth;
	if (first < stack->instants.count && (is_dropped || !depth)) {
		stack->instant_values.size = stack->instants.items[first].values_offset;
		stack->instants.count = first;
	}
}

static void hold(struct call_filter *call_filter, struct stack_state *stack,
                 const struct event *entry, bool is_known)
{
	if (!ARRAY_EXTEND(&stack->held, (size_t)entry->depth + 1)) {
		call_filter->failed = true;
		return;
	}

	struct held_entry *held = &stack->held.items[entry->depth];
	if (is_known) {
		held->event.time = entry->time;
		return;
	}
	held->event = *entry;
	held->values.size = 0;
	buffer_put(&held->values, entry->values, entry->values_size);
	call_filter->failed |= held->values.failed;
}

static inline void note_openness(struct level *level, uint32_t depth)
{
	if (!scope_is_wide_open(&level->scope) || level->scope.min_size)
		level->open_from = UINT32_MAX;
	else
		level->open_from = depth && level->is_admitted ? MIN(level[-1].open_from, depth + 1)
		                                               : depth + 1;
}

static inline bool is_recalled_as(struct call_filter *call_filter, const struct event *entry,
                                  enum fiber_fact fact)
{
	if (LIKELY(!entry->stack || !call_filter->view->fibers))
		return false;

	unsigned facts = fiber_recall(call_filter->view, entry);
	call_filter->failed |= facts & FIBER_NO_MEMORY;
	return facts & fact;
}

static inline void judge_entry(struct call_filter *call_filter, struct level *level,
                               const struct event *entry)
{
	const struct view *view = call_filter->view;
	const struct rule *rule = &view->rules[entry->function];
	bool applies = !(rule->actions & ACTION_CONDITION) ||
	               (condition_applies(call_filter, entry, &rule->condition) &&
	                !is_recalled_as(call_filter, entry, FIBER_CONDITION_FAILED));

	level->scope = entry->depth ? level[-1].scope : view->root;
	level->start = entry->start;
	level->absorbed = 0;
	level->function = entry->function;
	level->shown_depth = entry->depth ? level[-1].shown_depth : 0;
	level->is_kept = false;
	level->has_failed_condition = !applies;

	bool is_reached = entry->start >= view->reached_from &&
	                  scope_enter(&level->scope, &view->root, rule, applies);
	if (UNLIKELY(call_filter->observe) && is_reached && !(entry->flags & EVENT_REOPENED))
		call_filter->failed |=
			!call_filter->observe(call_filter->context, entry, rule->actions);
	level->is_admitted = is_reached && !is_off_for(call_filter, entry, rule->actions) &&
	                     scope_admit(&level->scope, rule);
	level->shown_depth += level->is_admitted;
	note_openness(level, entry->depth);
}

static inline bool keeps(const struct view *view, const struct level *level, uint64_t duration)
{
	return scope_keeps(&level->scope, &view->rules[level->function], view->keeps_only_callers,
	                   duration) &&
	       level->start >= view->kept_from;
}

static inline void take_entry(struct call_filter *call_filter, struct stack_state *stack,
                              const struct event *entry, event_list *out)
{
	const struct view *view = call_filter->view;

	if (UNLIKELY(!ARRAY_EXTEND(&stack->levels, (size_t)entry->depth + 1))) {
		call_filter->failed = true;
		return;
	}

	struct level *level = &stack->levels.items[entry->depth];
	bool is_known = (entry->flags & EVENT_REOPENED) && level->function == entry->function &&
	                level->start == entry->start;
	bool is_instant = has_trait(&view->trace->functions.items[entry->function], TRAIT_INSTANT);

	if (!is_known && UNLIKELY(stack->instants.count))
		disown_instants(stack, entry->depth,
		                true); /* those of a stack that had this state */
	if (!is_known)
		judge_entry(call_filter, level, entry);
	if (!level->is_admitted) {
		stack->shown_levels += stack->shown_levels == entry->depth;
	} else if (level->is_kept || keeps(view, level, 0) ||
	           (is_instant && stack->shown_levels == entry->depth) ||
	           is_recalled_as(call_filter, entry, FIBER_KEPT)) {
		if (UNLIKELY(stack->shown_levels < entry->depth))
			release_held(call_filter, stack, entry->depth, out);
		pass_on(call_filter, out, entry, level->shown_depth - 1);
		level->is_kept = true;
		stack->shown_levels = (size_t)entry->depth + 1;
	} else if (UNLIKELY(is_instant)) {
		hold_instant(call_filter, stack, entry);
	} else {
		hold(call_filter, stack, entry, is_known);
	}
}

/* What another thread's call filter could not tell from the entry of a suspended call. */
static unsigned facts_to_carry(const struct view *view, const struct level *level)
{
	return (level->is_kept && !keeps(view, level, 0) ? FIBER_KEPT : 0) |
	       (level->has_failed_condition ? FIBER_CONDITION_FAILED : 0);
}

static inline void take_exit(struct call_filter *call_filter, struct stack_state *stack,
                             const struct event *exit, event_list *out)
{
	const struct view *view = call_filter->view;
	struct level *level = &stack->levels.items[exit->depth];
	bool goes_on = exit->flags & EVENT_SUSPENDED,
	     was_held = level->is_admitted && !level->is_kept;

	if (was_held && !goes_on && keeps(view, level, exit->total))
		release_held(call_filter, stack, (size_t)exit->depth + 1, out);
	if (level->is_kept) {
		pass_on(call_filter, out, exit, level->shown_depth - 1);
		if (level->absorbed && !call_filter->failed)
			ARRAY_LAST(out).self += level->absorbed;
	} else if (was_held && !goes_on && exit->depth) {
		level[-1].absorbed += exit->total;
	}
	if (UNLIKELY(stack->instants.count) && !goes_on)
		disown_instants(stack, exit->depth, was_held);
	stack->shown_levels = MIN(stack->shown_levels, exit->depth);
	if (!goes_on)
		level->start = UINT64_MAX;
	else if (UNLIKELY(view->surveyed_fact) && exit->stack)
		call_filter->failed |= !fiber_note(view, exit, facts_to_carry(view, level));
}

/*
 * Where all is decided on entry, a call of a function with no rule is judged alike at both its
 * ends. So such events need no branch on their kind, which no CPU can predict. Returns the first
 * other one.
 */
static const struct event *pass_plain_events(const struct view *view, struct stack_state *stack,
                                             const struct event *event, const struct event *end,
                                             event_list *out)
{
	const struct rule *rules = view->rules;
	const uint32_t stack_id = event->stack;
	const size_t level_count = stack->levels.count;
	struct level *levels = stack->levels.items;
	struct event *copy = out->items + out->count;
	const struct event *first = event;

	for (; event < end; event++) {
		const struct rule *rule = &rules[event->function];
		size_t depth = event->depth;

		if (UNLIKELY(event->flags || rule->actions || event->kind == EVENT_GAP ||
		             event->stack != stack_id || depth - 1 >= level_count - 1))
			break;

		struct level *level = &levels[depth];
		level->scope = level[-1].scope;

		bool is_shown =
			scope_enter(&level->scope, &view->root, &(const struct rule){ 0 }, true) &&
			scope_admit(&level->scope, rule);
		level->start = event->start | -(uint64_t)(event->kind == EVENT_EXIT);
		level->function = event->function;
		level->shown_depth = level[-1].shown_depth + is_shown;
		level->is_admitted = level->is_kept = is_shown;
		level->open_from = UINT32_MAX;
		*copy = *event;
		copy->depth = level[-1].shown_depth;
		copy += is_shown;
	}
	if (event > first)
		stack->shown_levels = event[-1].depth + (event[-1].kind == EVENT_ENTRY);
	out->count = (size_t)(copy - out->items);
	return event;
}

/* The same, where all such calls are shown: their levels are alike, and are filled in at the end.
 */
static const struct event *pass_open_events(const struct view *view, struct stack_state *stack,
                                            const struct event *event, const struct event *end,
                                            event_list *out)
{
	const struct rule *rules = view->rules;
	const uint32_t stack_id = event->stack,
		       open_count = event->depth + (event->kind == EVENT_EXIT);
	struct level *levels = stack->levels.items;
	const struct level innermost = levels[open_count - 1];
	const uint32_t hidden = open_count - innermost.shown_depth;
	const size_t depths = stack->levels.count - innermost.open_from;
	struct event *copy = out->items + out->count;
	const struct event *first = event;

	for (; event < end; event++, copy++) {
		uint32_t depth = event->depth;

		if (UNLIKELY((event->flags | rules[event->function].actions |
		              (event->stack ^ stack_id) | (event->kind & EVENT_GAP)) ||
		             depth - innermost.open_from >= depths))
			break;
		levels[depth].start = event->start | -(uint64_t)event->kind;
		levels[depth].function = event->function;
		*copy = *event;
		copy->depth = depth - hidden;
	}
	if (event == first)
		return event;
	stack->shown_levels = event[-1].depth + (event[-1].kind == EVENT_ENTRY);
	for (uint32_t depth = open_count; depth < stack->shown_levels; depth++)
		levels[depth] = (struct level){ .scope = innermost.scope,
			                        .start = levels[depth].start,
			                        .function = levels[depth].function,
			                        .shown_depth = depth + 1 - hidden,
			                        .open_from = innermost.open_from,
			                        .is_admitted = true,
			                        .is_kept = true };
	out->count = (size_t)(copy - out->items);
	return event;
}

static bool is_in_open_call(const struct stack_state *stack, const struct event *event)
{
	size_t open_count = event->depth + (event->kind == EVENT_EXIT);

	return open_count - 1 < stack->levels.count &&
	       stack->levels.items[open_count - 1].open_from <= open_count;
}

static size_t slot_of(uint32_t stack)
{
	return stack ? 1 + stack % (REMEMBERED_STACKS - 1) : 0;
}

bool call_filter_pass(struct call_filter *call_filter, const event_list *in, event_list *out)
{
	const struct view *view = call_filter->view;
	const struct event *end = in->items + in->count;
	bool decides_on_entry = view->decides_on_entry && !view->switches.count &&
	                        !call_filter->is_off && !view->reached_from && !view->kept_from;

	out->count = 0;
	pool_free(&call_filter->released_values);
	for (const struct event *event = in->items; event < end && !call_filter->failed;) {
		struct stack_state **slot = &call_filter->stacks[slot_of(event->stack)];

		if (UNLIKELY(!*slot) && !(*slot = calloc(1, sizeof(**slot))))
			return false;
		if (decides_on_entry && (*slot)->levels.count &&
		    ARRAY_RESERVE(out, out->count + (size_t)(end - event))) {
			const struct event *rest =
				(is_in_open_call(*slot, event)
			                 ? pass_open_events
			                 : pass_plain_events)(view, *slot, event, end, out);

			if (rest != event) {
				event = rest;
				continue;
			}
		}
		if (event->kind == EVENT_ENTRY)
			take_entry(call_filter, *slot, event, out);
		else if (event->kind == EVENT_EXIT)
			take_exit(call_filter, *slot, event, out);
		else
			pass_on(call_filter, out, event,
			        event->depth ? (*slot)->levels.items[event->depth - 1].shown_depth
			                     : 0);
		event++;
	}
	return !call_filter->failed;
}

bool call_filter_catch_up(struct call_filter *call_filter, const struct call_stack *running,
                          uint64_t now, uint64_t *held_since, event_list *out)
{
	struct stack_state *stack = call_filter->stacks[slot_of(running->id)];
	size_t depth = stack ? MIN(running->calls.count, stack->levels.count) : 0;

	*held_since = UINT64_MAX;
	while (depth-- > 0 && depth >= stack->shown_levels) {
		const struct level *level = &stack->levels.items[depth];
		const struct open_call *call = &running->calls.items[depth];

		if (!level->is_admitted || level->start != call->start)
			continue;
		if (keeps(call_filter->view, level, call_total(running, call, now)))
			release_held(call_filter, stack, depth + 1, out);
		else
			*held_since = stack->held.items[depth].event.time;
	}
	return !call_filter->failed;
}
