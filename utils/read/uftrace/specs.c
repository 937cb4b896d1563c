/*
 * A payload does not store its length. So the reader must work out again which values each function
 * has, from the recording's -A and -R and from the automatic specs.
 */
#include "read/uftrace/data.h"
#include "symbols/demangle.h"

enum {
	MAX_PATTERN_LENGTH = 4096,
	MAX_COPYING_OPERATORS = 6,
	MAX_OTHER_OPERATORS = 16,
};

static size_t count_of(const char *letters, const char *text, size_t length)
{
	size_t count = 0;

	for (size_t i = 0; i < length; i++)
		count += strchr(letters, text[i]) != NULL;
	return count;
}

/* The C library takes exponential time or memory to compile some patterns, such as "a++++++". */
static bool is_too_intricate(const char *item)
{
	size_t length = strcspn(item, "@");
	const char *bound = memchr(item, '{', length);

	return length > MAX_PATTERN_LENGTH ||
	       count_of("+{", item, length) > MAX_COPYING_OPERATORS ||
	       count_of("*?(\\", item, length) > MAX_OTHER_OPERATORS ||
	       (bound && strcspn(bound, "}") > strlen("{9,99")) || count_of("{", item, length) > 1;
}

bool add_specs(struct uftrace_data *data, struct filter *filter, char option, char *items)
{
	for (const char *item; (item = strsep(&items, ";"));) {
		size_t count = filter->triggers.count;
		struct error error;

		if (!*item || (is_too_intricate(item)
		                       ? fail(&error, "-%c '%s': it is too intricate", option, item)
		                       : filter_add(filter, option, item, &error)) == 0)
			continue;
		if (filter->triggers.count > count)
			trigger_free(&filter->triggers.items[--filter->triggers.count]);
		if (filter == &data->given_specs &&
		    !trace_warn(data->trace, "%s: values may be missing, because of %s",
		                data->trace->path, error.text))
			return false;
	}
	return true;
}

static struct value_type *type_of(struct uftrace_data *data, const struct symbol_file *file,
                                  const struct value_spec *spec)
{
	struct pool *pool = &data->trace->pool;
	bool is_enum = spec->type.format == VALUE_ENUM;
	uint64_t members = is_enum ? string_map_get(&file->listing.enums, spec->type.name) : 0;

	if (is_enum && !members)
		members = string_map_get(&data->built_in_enums, spec->type.name);
	if (members && map_get(&data->enum_types, members))
		return (struct value_type *)(uintptr_t)map_get(&data->enum_types, members);

	struct value_type *type = pool_copy(pool, &spec->type, sizeof(*type));
	if (!type || !(type->name = pool_string(pool, type->name)))
		return NULL;
	return !members || (parse_enum_members(pool, type, (const char *)(uintptr_t)members) &&
	                    map_set(&data->enum_types, members, (uintptr_t)type))
	               ? type
	               : NULL;
}

static bool has_values(const struct verdict *verdict, bool of_result)
{
	for (size_t i = 0; i < verdict->value_count; i++)
		if ((verdict->values[i].slot == SLOT_RESULT) == of_result)
			return true;
	return false;
}

/*
 * Takes the automatic specs from the debug information, or else from uftrace's list of library
 * functions.
 */
static bool find_automatic(struct uftrace_data *data, const struct listed_symbol *symbol,
                           const struct function_facts *facts, bool of_result, struct pool *pool,
                           struct trigger *automatic)
{
	const char *specs = symbol->specs[of_result];
	struct verdict verdict;

	if (specs)
		return trigger_parse_values(automatic, specs, of_result, pool);
	verdict_init(&verdict, &data->built_in_specs, facts);
	filter_judge(&data->built_in_specs, facts, &verdict);
	for (size_t i = 0; i < verdict.value_count; i++)
		if ((verdict.values[i].slot == SLOT_RESULT) == of_result &&
		    !ARRAY_PUSH(&automatic->values, verdict.values[i]))
			return false;
	return true;
}

/* Specs add up in the order given, and a bare name stands for the automatic ones. */
static void add_up(struct uftrace_data *data, const struct function_facts *facts,
                   const struct trigger automatic[2], struct verdict *verdict)
{
	struct trigger one;
	struct filter filter = { .triggers = { &one, 1, 1 } };

	verdict_init(verdict, &data->given_specs, facts);
	FOR_EACH(trigger, &data->given_specs.triggers) {
		one = *trigger;
		if (!one.values.count)
			one.values = automatic[one.option == 'R'].values;
		filter_judge(&filter, facts, verdict);
	}
	for (int of_result = 0; data->has_automatic_values && of_result < 2; of_result++) {
		one = (struct trigger){ .pattern.matches_all = true,
			                .values = automatic[of_result].values };
		if (!has_values(verdict, of_result))
			filter_judge(&filter, facts, verdict);
	}
}

static const struct signature *make_signature(struct uftrace_data *data,
                                              const struct symbol_file *file,
                                              const struct verdict *verdict)
{
	struct pool *pool = &data->trace->pool;
	struct signature signature = {
		.arguments = pool_alloc(pool, verdict->value_count * sizeof(struct parameter))
	};

	for (size_t i = 0; i < verdict->value_count; i++) {
		const struct value_spec *spec = &verdict->values[i];
		struct value_type *type = type_of(data, file, spec);

		if (!type || !signature.arguments)
			return NULL;
		if (spec->slot == SLOT_RESULT)
			signature.result = type;
		else
			signature.arguments[signature.argument_count++] =
				(struct parameter){ type, spec->slot == SLOT_ARGUMENT ? spec->number
				                                                      : 0 };
	}
	return pool_copy(pool, &signature, sizeof(signature));
}

bool find_signature(struct uftrace_data *data, struct symbol_file *file,
                    const struct listed_symbol *symbol, const struct signature **signature)
{
	bool is_library_call =
		data->trace->functions.items[symbol->function].kind == KIND_LIBRARY_CALL;
	AUTO_BUFFER struct buffer name = { 0 };
	struct trigger automatic[2] = { 0 };
	struct pool scratch = { 0 };
	struct verdict verdict;

	put_demangled(&name, symbol->name, DEMANGLE_SIMPLE);

	struct function_facts facts = { .name = buffer_text(&name),
		                        .module = trace_module_name(data->trace, symbol->function),
		                        .library = is_library_call ? "" : NULL };
	bool is_fine = find_automatic(data, symbol, &facts, false, &scratch, &automatic[0]) &&
	               find_automatic(data, symbol, &facts, true, &scratch, &automatic[1]);

	add_up(data, &facts, automatic, &verdict);
	if (verdict.value_count)
		is_fine &= (*signature = make_signature(data, file, &verdict)) != NULL;
	trigger_free(&automatic[0]);
	trigger_free(&automatic[1]);
	pool_free(&scratch);
	return is_fine;
}
