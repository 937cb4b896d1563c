#include "consume/pseudo.h"

#include <inttypes.h>

#include "base/units.h"
#include "filter/suggest.h"

static const char *module_name(uint32_t flags)
{
	return flags & TRACE_IN_KERNEL ? KERNEL_MODULE : "[event]";
}

void pseudo_functions_free(struct pseudo_functions *functions)
{
	string_map_free(&functions->ids);
	pool_free(&functions->pool);
	buffer_free(&functions->key);
}

/* Returns whether functions of this kind have any. */
static bool add_usual_values(struct pseudo_functions *functions, uint32_t flags,
                             struct signature *signature)
{
	functions->number.format = VALUE_SIGNED;
	functions->result.format = VALUE_AUTO;
	functions->number.size = functions->result.size = sizeof(uint64_t);
	if (flags & TRACE_COUNTER) {
		signature->arguments->type = &functions->number;
		signature->argument_count = 1;
	} else if ((flags & TRACE_SYSTEM_CALL) && !(flags & TRACE_IN_KERNEL)) {
		signature->result = &functions->result;
	} else {
		return false;
	}
	return true;
}

/* What the program or an option has named. */
static bool is_matched_by_patterns(uint32_t flags)
{
	return !(flags & TRACE_UNNAMED);
}

/* No size is too small for -Z, and there is no source for -L. */
static struct rule rule_for(struct filter *filter, const char *name, uint32_t flags)
{
	struct function_facts facts = { name, module_name(flags), .size = UINT32_MAX };
	struct verdict verdict;

	verdict_init(&verdict, filter, &facts);
	if (is_matched_by_patterns(flags) || filter_names_exactly(filter, name))
		filter_judge(filter, &facts, &verdict);
	verdict.rule.actions &= ~(uint32_t)ACTION_ELSEWHERE;
	return verdict.rule;
}

void prematch_pseudo_function(struct filter *filter, const char *name, uint32_t flags)
{
	ARRAY(size_t) match_counts = { 0 };

	FOR_EACH(trigger, &filter->triggers)
		if (!ARRAY_PUSH(&match_counts, trigger->match_count))
			break;
	rule_for(filter, name, flags);
	for (size_t i = 0; i < match_counts.count; i++)
		filter->triggers.items[i].match_count = match_counts.items[i];
	free(match_counts.items);
}

static const char *name_in(const struct string_entry *entry)
{
	return strchr(entry->key, ' ') + 1;
}

void judge_pseudo_functions_again(struct pseudo_functions *functions)
{
	for (size_t i = 0; i < functions->ids.table.count; i++) {
		const struct string_entry *entry = &functions->ids.entries[i];
		struct traced_function *function =
			&functions->planner->functions.items[entry->value];

		function->rule = rule_for(functions->planner->settings.filter, name_in(entry),
		                          function->pseudo_flags);
	}
}

static uint32_t add_function(struct pseudo_functions *functions, const char *name, uint32_t flags,
                             const struct event_field *fields, size_t field_count)
{
	struct planner *planner = functions->planner;
	struct parameter none = { 0 };
	struct signature signature = { .arguments = &none };
	uint32_t *module = flags & TRACE_IN_KERNEL ? &functions->kernel_module : &functions->module;
	const struct signature *with_fields =
		field_count ? signature_of_fields(&functions->pool, fields, field_count)
			    : &signature;

	if (!with_fields || !function_table_reserve(&planner->functions, 1))
		return 0;
	if (!*module)
		*module = 1 + write_module(planner->trace,
		                           &(struct trace_module){ module_name(flags), "", 0 });
	signature = *with_fields;

	struct trace_function record = { .name = name, .module = *module - 1, .flags = flags };
	if (add_usual_values(functions, flags, &signature) || field_count)
		record.signature = &signature;
	/* The trace comes first, since other threads accept an id as soon as the table has it. */
	uint32_t id = write_functions(planner->trace, &record, 1);
	planner->is_out_of_ids |= !id;
	if (id)
		function_table_add(
			&planner->functions,
			&(struct traced_function){
				.pseudo_flags = flags,
				.rule = rule_for(planner->settings.filter, name, flags) });
	return id;
}

/* The name comes after the key's first space. A field's name is in hex, since it may have spaces.
 */
static uint32_t look_up(struct pseudo_functions *functions, const char *name, uint32_t flags,
                        const struct event_field *fields, size_t field_count)
{
	functions->key.size = 0;
	put_hex(&functions->key, flags);
	for (size_t i = 0; i < field_count; i++) {
		buffer_printf(&functions->key, ",%x.%x.%" PRIx64 ".", fields[i].format,
		              fields[i].size, fields[i].label.hex_from);
		for (const char *letter = fields[i].label.name; *letter; letter++)
			put_hex(&functions->key, (uint8_t)*letter);
	}
	buffer_put_byte(&functions->key, ' ');
	buffer_put_text(&functions->key, name);
	return (uint32_t)string_map_get(&functions->ids, buffer_text(&functions->key));
}

uint32_t known_pseudo_function(struct pseudo_functions *functions, const char *name, uint32_t flags)
{
	HOLD(&functions->lock);

	return look_up(functions, name, flags, NULL, 0);
}

uint32_t pseudo_function(struct pseudo_functions *functions, const char *name, uint32_t flags)
{
	return event_function(functions, name, flags, NULL, 0);
}

uint32_t event_function(struct pseudo_functions *functions, const char *name, uint32_t flags,
                        const struct event_field *fields, size_t field_count)
{
	HOLD(&functions->lock);
	uint32_t id = look_up(functions, name, flags, fields, field_count);

	if (!id && (id = add_function(functions, name, flags, fields, field_count))) {
		const char *kept = pool_string(&functions->pool, buffer_text(&functions->key));

		if (kept)
			string_map_set(&functions->ids, kept, id);
	}
	return id;
}

void suggest_pseudo_functions(const struct pseudo_functions *functions,
                              struct suggestions *suggestions)
{
	for (size_t i = 0; i < functions->ids.table.count; i++) {
		const struct string_entry *entry = &functions->ids.entries[i];

		if (is_matched_by_patterns(
			    functions->planner->functions.items[entry->value].pseudo_flags))
			suggestions_consider(suggestions, name_in(entry));
	}
}

void put_instant(struct nest *nest, uint32_t tag, uint64_t time, struct bytes values)
{
	nest->time = MAX(nest->time, time);
	if (tag_id(tag))
		record_filter_instant(&nest->record_filter, nest->stack, tag, nest->time, values);
}

void put_period(struct nest *nest, uint32_t tag, uint64_t start, uint64_t end)
{
	if (!tag_id(tag))
		return;
	nest->time = MAX(nest->time, start);
	record_filter_enter_slowly(&nest->record_filter, nest->stack, tag, nest->time, NULL, 0);
	nest->time = MAX(nest->time, end);
	record_filter_exit(&nest->record_filter, nest->stack, nest->time, 0, NULL);
}
