/* Under -t or -C, an entry waits in its stack's backlog until the call proves worth keeping. */
#include "read/call_filter.h"

#include "base/backlog.h"
#include "filter/condition.h"
#include "read/fiber_memory.h"
#include "read/values.h"
#include "read/view_private.h"

/* So many stacks have their state at hand. For another it is parked, or worked out again. */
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
	struct held held;
	struct event entry; /* with the depth at which it is shown */
};

struct stack_state {
	uint32_t id;
	ARRAY(struct level) levels; /* by depth in the trace */
	struct backlog backlog;     /* lasts while the stack is suspended */
};

struct call_filter {
	const struct view *view;
	struct stack_state *stacks[REMEMBERED_STACKS];
	struct map parked; /* by id, the states that have had to make way with a backlog */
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

static void clear_state(struct stack_state *stack)
{
	backlog_free(&stack->backlog);
	free(stack->levels.items);
	*stack = (struct stack_state){ 0 };
}

static void free_state(struct stack_state *stack)
{
	if (stack)
		clear_state(stack);
	free(stack);
}

void call_filter_free(struct call_filter *call_filter)
{
	if (!call_filter)
		return;
	for (size_t i = 0; i < REMEMBERED_STACKS; i++)
		free_state(call_filter->stacks[i]);
	for (size_t i = 0; i < call_filter->parked.capacity; i++)
		free_state((struct stack_state *)(uintptr_t)call_filter->parked.slots[i].value);
	map_free(&call_filter->parked);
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

static inline bool is_instant(const struct view *view, const struct event *entry)
{
	return has_trait(&view->trace->functions.items[entry->function], TRAIT_INSTANT);
}

/* Passes on the held calls that are less deep than this, with their instants. */
static void release_held(struct call_filter *call_filter, struct stack_state *stack, size_t depth,
                         event_list *out)
{
	struct bytes values;
	uint64_t time = 0;

	for (struct held_entry *item; (item = backlog_release(&stack->backlog, depth, &values));) {
		struct event *entry = &item->entry;

		entry->values = entry->values_size ? pool_copy(&call_filter->released_values,
		                                               values.next, entry->values_size)
		                                   : NULL;
		if (UNLIKELY(is_instant(call_filter->view, entry))) {
			entry->time = entry->start = MAX(entry->time, time);
			call_filter->failed |= !push_instant(out, entry);
		} else {
			pass_on(call_filter, out, entry, entry->depth);
			stack->levels.items[item->held.depth].is_kept = true;
			time = entry->time;
		}
	}
}

/* The entry is kept or dropped with the call at `depth`. */
ALWAYS_INLINE void hold(struct call_filter *call_filter, struct stack_state *stack,
                        const struct event *entry, size_t depth)
{
	struct held_entry *item =
		backlog_hold(&stack->backlog, sizeof(*item), depth, values_of(entry));

	if (UNLIKELY(!item)) {
		call_filter->failed = true;
		return;
	}
	item->entry = *entry;
	item->entry.values_size = item->held.values_size;
	item->entry.depth = stack->levels.items[entry->depth].shown_depth - 1;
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

/* A call that was held back goes on. False if it is no longer in the backlog. */
static bool resume_held(struct call_filter *call_filter, struct stack_state *stack,
                        const struct event *entry, event_list *out)
{
	struct held_entry *item = backlog_find(&stack->backlog, entry->depth);

	if (!item) {
		backlog_drop(&stack->backlog, entry->depth);
		return false;
	}
	item->entry.time = entry->time;
	item->entry.total = entry->total;
	item->entry.self = entry->self;
	/* If the call was kept in another thread meanwhile, its entry has been shown there. */
	if (is_recalled_as(call_filter, entry, FIBER_KEPT)) {
		item->entry.flags = entry->flags;
		item->entry.values_size = 0;
		release_held(call_filter, stack, (size_t)entry->depth + 1, out);
	}
	return true;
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

	if (UNLIKELY(is_known) && level->is_admitted && !level->is_kept &&
	    resume_held(call_filter, stack, entry, out))
		return;
	if (!is_known) {
		/* A suspended stack may have left calls here that have ended unseen. */
		backlog_drop(&stack->backlog, entry->depth);
		judge_entry(call_filter, level, entry);
	}
	if (!level->is_admitted)
		return;
	if (level->is_kept || keeps(view, level, 0) ||
	    (backlog_is_empty(&stack->backlog) && is_instant(view, entry)) ||
	    is_recalled_as(call_filter, entry, FIBER_KEPT)) {
		if (UNLIKELY(!backlog_is_empty(&stack->backlog)))
			release_held(call_filter, stack, entry->depth, out);
		pass_on(call_filter, out, entry, level->shown_depth - 1);
		level->is_kept = true;
	} else if (UNLIKELY(is_instant(view, entry))) {
		/* It is shown if the call around it is, and its exit is then made anew. */
		hold(call_filter, stack, entry, backlog_newest(&stack->backlog)->depth);
		level->is_admitted = false;
	} else {
		hold(call_filter, stack, entry, entry->depth);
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
	if (!goes_on) {
		backlog_drop(&stack->backlog, exit->depth);
		level->start = UINT64_MAX;
	} else if (UNLIKELY(view->surveyed_fact) && exit->stack) {
		call_filter->failed |= !fiber_note(view, exit, facts_to_carry(view, level));
	}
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

	for (; event < end; event++) {
		const struct rule *rule = &rules[event->function];
		size_t depth = event->depth;

		if (UNLIKELY(rare_flags(event) || rule->actions || event->kind == EVENT_GAP ||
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

		if (UNLIKELY((rare_flags(event) | rules[event->function].actions |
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

	const uint32_t last_count = event[-1].depth + (event[-1].kind == EVENT_ENTRY);
	for (uint32_t depth = open_count; depth < last_count; depth++)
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

/*
 * Half of all calls have no callee. Such a one needs no level and no place in the backlog, if it
 * has no rule and is too short. Returns whether `entry` and the event after it are such a call.
 */
static inline bool drop_short_leaf(const struct call_filter *call_filter, struct stack_state *stack,
                                   const struct event *entry)
{
	const struct view *view = call_filter->view;
	const struct rule *rule = &view->rules[entry->function];
	const struct event *exit = entry + 1;

	if (exit->kind != EVENT_EXIT ||
	    (rare_flags(entry) | rare_flags(exit) | entry->stack | rule->actions) ||
	    entry->depth - 1 >= stack->levels.count || is_instant(view, entry))
		return false;

	struct level *caller = &stack->levels.items[entry->depth - 1];
	struct scope scope = caller->scope;
	if (scope_keeps(&scope, rule, view->keeps_only_callers, exit->total))
		return false;
	if (scope_enter(&scope, &view->root, rule, true) && scope_admit(&scope, rule))
		caller->absorbed += exit->total;
	return true;
}

/* The calls that a digest has left out are all too short, and their functions have no rule. */
static void drop_skipped_calls(const struct view *view, struct stack_state *stack,
                               const struct event *gap)
{
	if (!gap->depth)
		return;

	struct level *caller = &stack->levels.items[gap->depth - 1];
	const struct rule rule = { .own_size = UINT32_MAX };
	struct scope scope = caller->scope;

	if (scope_enter(&scope, &view->root, &rule, true) && scope_admit(&scope, &rule))
		caller->absorbed += gap->total;
}

static size_t slot_of(uint32_t stack)
{
	return stack ? 1 + stack % (REMEMBERED_STACKS - 1) : 0;
}

static struct stack_state *parked_state(const struct call_filter *call_filter, uint32_t id)
{
	return (struct stack_state *)(uintptr_t)map_get(&call_filter->parked, id);
}

/* What is held back cannot be worked out again. False when memory runs out. */
static bool switch_state(struct call_filter *call_filter, struct stack_state *stack, uint32_t id)
{
	struct stack_state *place = parked_state(call_filter, stack->id);
	struct stack_state *wanted = parked_state(call_filter, id);

	if (!backlog_is_empty(&stack->backlog)) {
		if (!place && (!(place = calloc(1, sizeof(*place))) ||
		               !map_set(&call_filter->parked, stack->id, (uintptr_t)place))) {
			free(place);
			return false;
		}
		*place = *stack;
		*stack = (struct stack_state){ 0 };
	}
	if (wanted && wanted->levels.count) {
		clear_state(stack);
		*stack = *wanted;
		*wanted = (struct stack_state){ 0 };
	}
	stack->id = id;
	return true;
}

bool call_filter_pass(struct call_filter *call_filter, const event_list *in, event_list *out)
{
	const struct view *view = call_filter->view;
	const struct event *end = in->count ? in->items + in->count : in->items;
	bool is_always_on = !view->switches.count && !call_filter->is_off && !view->reached_from;
	bool decides_on_entry = view->decides_on_entry && is_always_on && !view->kept_from;
	bool drops_leaves = is_always_on && !call_filter->observe;

	out->count = 0;
	pool_free(&call_filter->released_values);
	for (const struct event *event = in->items; event < end && !call_filter->failed;) {
		struct stack_state **slot = &call_filter->stacks[slot_of(event->stack)];

		if (UNLIKELY(!*slot) && !(*slot = calloc(1, sizeof(**slot))))
			return false;
		if (UNLIKELY((*slot)->id != event->stack) &&
		    !switch_state(call_filter, *slot, event->stack))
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
		if (event->kind == EVENT_ENTRY && drops_leaves && event + 1 < end &&
		    drop_short_leaf(call_filter, *slot, event))
			event++;
		else if (event->kind == EVENT_ENTRY)
			take_entry(call_filter, *slot, event, out);
		else if (event->kind == EVENT_EXIT)
			take_exit(call_filter, *slot, event, out);
		else if ((event->flags & EVENT_SKIPPED) && view->is_wanted)
			drop_skipped_calls(view, *slot, event);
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
	while (depth-- > 0 && !backlog_is_empty(&stack->backlog)) {
		const struct level *level = &stack->levels.items[depth];
		const struct open_call *call = &running->calls.items[depth];
		const struct held_entry *item = backlog_find(&stack->backlog, depth);

		if (!item || level->start != call->start)
			continue;
		if (keeps(call_filter->view, level, call_total(running, call, now)))
			release_held(call_filter, stack, depth + 1, out);
		else
			*held_since = item->entry.time;
	}
	return !call_filter->failed;
}
