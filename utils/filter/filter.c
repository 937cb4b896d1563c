#include "filter/filter.h"

#include "protocol/plan.h"
#include "symbols/symbol_name.h"

void filter_init(struct filter *filter)
{
	*filter = (struct filter){ .root = { .levels_left = UNLIMITED_DEPTH } };
}

void filter_free(struct filter *filter)
{
	FOR_EACH(trigger, &filter->triggers)
		trigger_free(trigger);
	FOR_EACH(trigger, &filter->kernel_triggers)
		trigger_free(trigger);
	FOR_EACH(event, &filter->events)
		event_pattern_free(event);
	free(filter->kernel_triggers.items);
	free(filter->triggers.items);
	free(filter->events.items);
	free(filter->variables.items);
	pool_free(&filter->pool);
}

static int add_event(struct filter *filter, const char *item, struct error *error)
{
	if (!ARRAY_EXTEND(&filter->events, filter->events.count + 1))
		return fail_memory(error);
	return event_pattern_parse(&ARRAY_LAST(&filter->events), item, filter->style, &filter->pool,
	                           error);
}

static int add_watch(struct filter *filter, const char *item, struct error *error)
{
	if (strcasecmp(item, "cpu") == 0) {
		filter->watches_cpu = true;
		return 0;
	}
	if (!starts_with(item, "var:") || equals(item, "var:"))
		return fail(error, "-W '%s': write cpu or var:NAME", item);
	if (filter->variables.count == MAX_WATCHES / 2)
		return fail(error, "-W takes at most %d variables", MAX_WATCHES / 2);
	return ARRAY_PUSH(&filter->variables,
	                  (struct watched_variable){ .name = item + strlen("var:") })
	               ? 0
	               : fail_memory(error);
}

static int add_trigger(struct filter *filter, char option, const char *item, struct error *error)
{
	if (!ARRAY_EXTEND(&filter->triggers, filter->triggers.count + 1))
		return fail_memory(error);

	struct trigger *trigger = &ARRAY_LAST(&filter->triggers);
	if (trigger_parse(trigger, option, item, filter->style, &filter->pool, error) < 0)
		return -1;
	if (filter->drives_ftrace && strchr("FNPU", option) && trigger->module &&
	    equals(trigger->module, KERNEL_MODULE)) {
		if (!ARRAY_PUSH(&filter->kernel_triggers, *trigger))
			return fail_memory(error);
		filter->triggers.count--;
		return 0;
	}
	filter->actions |= option == 'L' ? ACTION_ELSEWHERE : trigger->rule.actions;
	filter->sampled_counters |=
		trigger->rule.actions & ACTION_READ ? trigger->rule.sampled_counters : 0;
	return 0;
}

static int add_item(struct filter *filter, char option, const char *item, struct error *error)
{
	if (option == 'E')
		return add_event(filter, item, error);
	if (option == 'W')
		return add_watch(filter, item, error);
	return add_trigger(filter, option, item, error);
}

int filter_add(struct filter *filter, char option, const char *items, struct error *error)
{
	char *rest = pool_string(&filter->pool, items);

	if (!rest)
		return fail_memory(error);
	for (const char *item; (item = strsep(&rest, ";"));) {
		if (!item[strspn(item, " \t")] && strchr(items, ';'))
			continue;
		if (add_item(filter, option, item, error) < 0)
			return -1;
	}
	return 0;
}

void filter_keep_only(struct filter *filter, uint32_t actions)
{
	size_t kept = 0;

	FOR_EACH(trigger, &filter->triggers) {
		trigger->rule.actions &= actions;
		if (trigger->rule.actions || trigger->cleared_actions)
			filter->triggers.items[kept++] = *trigger;
		else
			trigger_free(trigger);
	}
	filter->triggers.count = kept;
	filter->actions &= actions;
}

bool filter_has_option(const struct filter *filter, char option)
{
	FOR_EACH(trigger, &filter->triggers)
		if (trigger->option == option)
			return true;
	return false;
}

bool filter_names_exactly(const struct filter *filter, const char *name)
{
	FOR_EACH(trigger, &filter->triggers)
		if (equals(trigger->pattern.text, name))
			return true;
	return false;
}

bool filter_has_tracepoints(const struct filter *filter)
{
	FOR_EACH(event, &filter->events)
		if (event->is_in_kernel)
			return true;
	return false;
}

bool filter_acts_on_entry(const struct filter *filter)
{
	return (filter->actions & ACTIONS_ON_OTHERS & ~(ACTION_TIME | ACTION_SNAPSHOT)) ||
	       filter->starts_off || filter->root.levels_left != UNLIMITED_DEPTH;
}

bool filter_is_selective(const struct filter *filter)
{
	return (filter->actions &
	        (ACTIONS_ON_OTHERS | ACTION_CALLER | ACTION_HIDE | ACTION_ELSEWHERE)) ||
	       filter_acts_on_entry(filter) || filter->root.min_time || filter->root.min_size;
}

bool filter_needs_names(const struct filter *filter)
{
	FOR_EACH(trigger, &filter->triggers)
		if (!trigger->pattern.matches_all && trigger->option != 'L')
			return true;
	return false;
}

static bool is_about_patching(const struct trigger *trigger)
{
	return trigger->option == 'P' || trigger->option == 'U';
}

/* Below glibc 2.34, libc.so.6 is a link to a file such as libc-2.31.so. */
static bool is_module_named(const char *file, const char *start)
{
	const char *suffix = starts_with(file, start) ? NULL : strstr(start, ".so");
	size_t stem = suffix ? (size_t)(suffix - start) : 0;

	if (!suffix || strncmp(file, start, stem) != 0 || file[stem] != '-')
		return starts_with(file, start);
	return equals(file + stem + 1 + strspn(file + stem + 1, "0123456789."), "so");
}

bool names_module(const struct trigger *trigger, const char *file)
{
	return is_module_named(file, trigger->module) ||
	       (trigger->module_pattern.text && pattern_matches(&trigger->module_pattern, file));
}

static bool module_matches(const struct trigger *trigger, const struct function_facts *function)
{
	if (!trigger->module)
		return trigger->option != 'P' || function->is_in_executable;
	if (strcasecmp(trigger->module, "plt") == 0)
		return function->library != NULL;
	return names_module(trigger, function->module) ||
	       (function->library && names_module(trigger, function->library));
}

static bool name_matches(const struct trigger *trigger, const struct function_facts *function)
{
	if (function->symbol && equals(trigger->pattern.text, function->symbol))
		return true;
	/* No line of the source calls glue, so only its exact name has it patched. */
	return pattern_matches(&trigger->pattern, function->name) &&
	       !(trigger->option == 'P' && is_glue(function->name));
}

static bool matches(struct trigger *trigger, const struct function_facts *function)
{
	bool is_match = module_matches(trigger, function) &&
	                (trigger->option == 'L'
	                         ? function->source && *function->source &&
	                                   pattern_matches_path(&trigger->pattern, function->source)
	                         : name_matches(trigger, function));

	trigger->match_count += is_match;
	return is_match;
}

void verdict_init(struct verdict *verdict, const struct filter *filter,
                  const struct function_facts *function)
{
	verdict->rule = (struct rule){ .own_size = function->size };
	verdict->color = 0;
	verdict->wants_automatic_arguments = verdict->wants_automatic_result =
		filter->wants_all_values;
	verdict->values_are_named = verdict->is_named = false;
	verdict->value_count = 0;
	verdict->exact_values = 0;
	FOR_EACH(trigger, &filter->triggers)
		if (trigger->option == 'L' && !(trigger->rule.actions & ACTION_HIDE))
			verdict->rule.actions = ACTION_ELSEWHERE;
}

static bool is_same_slot(const struct value_spec *left, const struct value_spec *right)
{
	if (left->stack_word || right->stack_word)
		return left->stack_word == right->stack_word;
	if (left->register_count && right->register_count)
		return strcasecmp(left->registers[0], right->registers[0]) == 0;
	return left->slot == right->slot && left->number == right->number &&
	       left->register_count == right->register_count;
}

/*
 * A later spec for the same argument replaces the earlier one, but a pattern never overrides an
 * exact name.
 */
static void add_value(struct verdict *verdict, const struct value_spec *spec, bool is_exact)
{
	size_t at = 0;

	while (at < verdict->value_count && !is_same_slot(&verdict->values[at], spec))
		at++;
	if (at == COUNT_OF(verdict->values) || (!is_exact && (verdict->exact_values >> at & 1)))
		return;
	verdict->values[at] = *spec;
	verdict->value_count = MAX(verdict->value_count, at + 1);
	verdict->exact_values |= (uint64_t)is_exact << at;
}

static void apply(const struct trigger *trigger, struct verdict *verdict)
{
	const uint32_t verdicts = ACTION_FILTER | ACTION_NOTRACE;
	const struct rule *given = &trigger->rule;
	struct rule *rule = &verdict->rule;

	rule->actions &= ~trigger->cleared_actions | ACTION_ELSEWHERE;
	if (trigger->cleared_actions & ACTION_VALUES) {
		verdict->value_count = verdict->exact_values = 0;
		verdict->wants_automatic_arguments = verdict->wants_automatic_result = false;
	}
	/* Of -F and -N for one function, the later wins. */
	if (given->actions & verdicts) {
		rule->actions &= ~(verdicts | ACTION_CONDITION);
		rule->condition = given->condition;
	}
	rule->actions |= given->actions;
	if (given->actions & ACTION_DEPTH)
		rule->depth = given->depth;
	if (given->actions & ACTION_TIME)
		rule->min_time = given->min_time;
	if (given->actions & ACTION_SIZE)
		rule->min_size = given->min_size;
	if (given->actions & ACTION_SNAPSHOT)
		rule->snapshot_time = given->snapshot_time;
	rule->sampled_counters =
		(trigger->cleared_actions & ACTION_READ ? 0 : rule->sampled_counters) |
		(given->actions & ACTION_READ ? given->sampled_counters : 0);
	if (given->actions & ACTION_COLOR)
		verdict->color = trigger->color;
	verdict->wants_automatic_arguments |= trigger->wants_automatic_arguments;
	verdict->wants_automatic_result |= trigger->wants_automatic_result;
	verdict->values_are_named |=
		(given->actions & ACTION_VALUES) && trigger->pattern.style == MATCH_SIMPLE;
	FOR_EACH(spec, &trigger->values)
		add_value(verdict, spec, trigger->pattern.style == MATCH_SIMPLE);
}

static bool has_other_condition(const struct verdict *verdict, const struct trigger *trigger)
{
	const struct condition *old = &verdict->rule.condition, *new = &trigger->rule.condition;

	return (verdict->rule.actions & trigger->rule.actions & ~trigger->cleared_actions &
	        ACTION_CONDITION) &&
	       (old->operand != new->operand || old->argument != new->argument ||
	        old->comparison != new->comparison);
}

void filter_judge(struct filter *filter, const struct function_facts *function,
                  struct verdict *verdict)
{
	bool is_hidden_by_location = false;

	/*
	 * With --no-libcall a recording would not have hooked this call, so no pattern may match
	 * it.
	 */
	if (function->library && filter->drops_library_calls) {
		verdict->rule.actions = ACTION_ELSEWHERE;
		return;
	}
	FOR_EACH(trigger, &filter->triggers) {
		verdict->is_named |= trigger->option == 'P' &&
		                     trigger->pattern.style == MATCH_SIMPLE &&
		                     pattern_matches(&trigger->pattern, function->name);
		if (is_about_patching(trigger) || !matches(trigger, function))
			continue;
		if (trigger->option != 'L') {
			verdict->is_named = true;
			trigger->replaces_condition |= has_other_condition(verdict, trigger);
			apply(trigger, verdict);
		} else if (trigger->rule.actions & ACTION_HIDE) {
			is_hidden_by_location = true;
		} else {
			verdict->rule.actions &= ~(uint32_t)ACTION_ELSEWHERE;
		}
	}
	if (is_hidden_by_location)
		verdict->rule.actions |= ACTION_ELSEWHERE;
	filter->actions_in_effect |= verdict->rule.actions;
}

enum patching filter_patching(struct filter *filter, const struct function_facts *function)
{
	enum patching so_far = PATCH_UNMENTIONED;

	FOR_EACH(trigger, &filter->triggers)
		if (is_about_patching(trigger) && matches(trigger, function))
			so_far = trigger->option == 'P' ? PATCH_WANTED : PATCH_UNWANTED;
	return so_far;
}

bool filter_patches_module(const struct filter *filter, const char *module, bool is_executable)
{
	const struct function_facts any = { .module = module, .is_in_executable = is_executable };

	FOR_EACH(trigger, &filter->triggers)
		if (trigger->option == 'P' && module_matches(trigger, &any))
			return true;
	return false;
}

struct scope filter_root_for_runtime(const struct filter *filter)
{
	FOR_EACH(trigger, &filter->triggers)
		if ((trigger->rule.actions & (ACTION_FILTER | ACTION_DEPTH)) &&
		    (filter->may_match_python ||
		     (filter->may_match_zones &&
		      !(trigger->match_count && trigger->pattern.style == MATCH_SIMPLE))))
			return (struct scope){ .levels_left = UNLIMITED_DEPTH };
	return filter->root;
}

void filter_settle(struct filter *filter)
{
	if (filter->may_match_zones)
		filter->actions_in_effect |= filter->actions;
	filter->root.region =
		filter->actions_in_effect & ACTION_FILTER ? REGION_OUTSIDE : REGION_INSIDE;
	filter->keeps_only_callers = filter->actions_in_effect & ACTION_CALLER;
}
