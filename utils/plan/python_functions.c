#include "plan/python_functions.h"

#include <inttypes.h>

#include "format/stack_sample.h"
#include "plan/selection.h"

void python_functions_free(struct python_functions *functions)
{
	free(functions->all.items);
	string_map_free(&functions->positions);
	pool_free(&functions->pool);
}

/* No size is too small for -Z. */
static struct function_facts facts_about(const struct python_function *function)
{
	return (struct function_facts){ function->name, PYTHON_MODULE,
		                        function->flags & PYTHON_IS_OWN ? NULL : PYTHON_MODULE,
		                        function->source, .size = UINT32_MAX };
}

static void judge(struct filter *filter, const struct python_function *function,
                  struct verdict *verdict)
{
	struct function_facts facts = facts_about(function);

	verdict_init(verdict, filter, &facts);
	filter_judge(filter, &facts, verdict);
}

/* A hexadecimal type is named so, since its values need not be integers. */
static struct value_type *dynamic_type(struct pool *pool, const struct value_spec *spec)
{
	bool is_hex = spec && spec->has_format && spec->type.format == VALUE_HEX;
	struct value_type type = { VALUE_DYNAMIC, .name = is_hex ? DYNAMIC_HEX_NAME : "" };

	return pool_copy(pool, &type, sizeof(type));
}

static void add_argument(struct pool *pool, struct signature *signature,
                         struct python_answer *answer, unsigned number,
                         const struct value_spec *spec)
{
	if (answer->argument_count == MAX_PYTHON_ARGUMENTS || number > UINT8_MAX)
		return;

	struct parameter parameter = { dynamic_type(pool, spec), number };
	if (!parameter.type)
		return;
	answer->arguments[answer->argument_count++] = (uint8_t)(number - 1);
	signature->arguments[signature->argument_count++] = parameter;
}

/* NULL if nothing is recorded. The interpreter's hooks tell no value of a builtin. */
static const struct call_spec *choose_values(struct pool *pool, const struct verdict *verdict,
                                             uint32_t parameter_count, struct python_answer *answer)
{
	struct parameter parameters[MAX_PYTHON_ARGUMENTS];
	struct call_spec spec = { .signature = { .arguments = parameters } };
	struct signature *signature = &spec.signature;

	for (const struct value_spec *value = verdict->values;
	     value < verdict->values + verdict->value_count; value++) {
		if (value->slot == SLOT_RESULT)
			signature->result = dynamic_type(pool, value);
		else if (value->number - 1 < parameter_count)
			add_argument(pool, signature, answer, value->number, value);
	}
	if (verdict->wants_automatic_arguments && !answer->argument_count)
		for (unsigned i = 0; i < MIN(parameter_count, MAX_PYTHON_ARGUMENTS); i++)
			add_argument(pool, signature, answer, i + 1, NULL);
	if (verdict->wants_automatic_result && !signature->result)
		signature->result = dynamic_type(pool, NULL);
	answer->wants_result = signature->result;
	if (!answer->argument_count && !answer->wants_result)
		return NULL;
	signature->arguments = pool_copy(pool, parameters, sizeof(parameters));
	return signature->arguments ? pool_copy(pool, &spec, sizeof(spec)) : NULL;
}

/* Returns its id, or 0. */
static uint32_t add_to_trace(struct python_functions *functions, struct python_function *function,
                             const union python_question *question)
{
	struct planner *planner = functions->planner;
	struct python_answer *answer = &function->answer;
	struct function_facts facts = facts_about(function);
	struct traced_function traced = { .is_hooked_by_name = true, .is_python = true };
	struct verdict verdict;

	if (!function_table_reserve(&planner->functions, 1))
		return 0;
	if (!functions->module)
		functions->module =
			1 + write_module(planner->trace,
		                         &(struct trace_module){ PYTHON_MODULE, .build_id = "" });
	judge(planner->settings.filter, function, &verdict);
	/* A condition on an argument that the function does not have is taken to hold. */
	if (verdict.rule.condition.argument >= question->parameter_count)
		verdict.rule.actions &= ~(uint32_t)ACTION_CONDITION;
	traced.rule = answer->rule = verdict.rule;
	if (!(function->flags & PYTHON_IS_BUILTIN))
		traced.spec = choose_values(&functions->pool, &verdict, question->parameter_count,
		                            answer);

	struct trace_function record = {
		.name = function->name,
		.source = function->source,
		.source_root = (uint32_t)MIN(question->source_root, strlen(function->source)),
		.line = question->line,
		.module = functions->module - 1,
		.flags = (facts.library ? TRACE_LIBRARY_CALL : 0) |
		         (function->flags & PYTHON_IS_ASYNC ? TRACE_AWAITS : 0),
		.signature = traced.spec ? &traced.spec->signature : NULL,
	};
	uint32_t id = write_functions(planner->trace, &record, 1);
	planner->is_out_of_ids |= !id;
	if (!id || !function_table_add(&planner->functions, &traced))
		return 0;
	answer->observed_parts = observed_parts(planner, id);
	answer->is_unwanted = filter_patching(planner->settings.filter, &facts) == PATCH_UNWANTED ||
	                      !can_matter(planner, id);
	answer->is_always_wanted =
		verdict.values_are_named ||
		(verdict.rule.actions & (ACTIONS_ON_OTHERS | ACTION_CALLER | ACTION_TRACE));
	return id;
}

const struct python_function *python_function_for(struct python_functions *functions,
                                                  const union python_question *question,
                                                  const char *text)
{
	AUTO_BUFFER struct buffer key = { 0 };

	if (!question->name_length || question->name_length > strlen(text))
		return NULL;
	buffer_printf(&key, "%" PRIx64 " %" PRIx64 " %s", question->words[0], question->words[1],
	              text);

	size_t position = string_map_get(&functions->positions, buffer_text(&key));
	if (position)
		return &functions->all.items[position - 1];

	const char *kept_key = pool_string(&functions->pool, buffer_text(&key));
	struct python_function function = {
		pool_printf(&functions->pool, "%.*s", question->name_length, text),
		pool_string(&functions->pool, text + question->name_length),
		.flags = question->flags
	};
	if (key.failed || !kept_key || !function.name || !function.source ||
	    !(function.id = add_to_trace(functions, &function, question)) ||
	    !ARRAY_PUSH(&functions->all, function))
		return NULL;
	string_map_set(&functions->positions, kept_key, functions->all.count);
	return &ARRAY_LAST(&functions->all);
}

void judge_python_functions_again(struct python_functions *functions)
{
	struct planner *planner = functions->planner;
	struct verdict verdict;

	FOR_EACH(function, &functions->all) {
		judge(planner->settings.filter, function, &verdict);
		planner->functions.items[function->id].rule = verdict.rule;
	}
}

void suggest_python_functions(const struct python_functions *functions,
                              struct suggestions *suggestions)
{
	FOR_EACH(function, &functions->all)
		suggestions_consider(suggestions, function->name);
}
