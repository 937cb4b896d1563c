#include "plan/arguments.h"

void argument_planner_free(struct argument_planner *planner)
{
	pool_free(&planner->pool);
}

int check_registers(const struct filter *filter, struct error *error)
{
	struct place place;

	FOR_EACH(trigger, &filter->triggers)
		FOR_EACH(spec, &trigger->values)
			for (unsigned i = 0; i < spec->register_count; i++)
				if (!place_of_register(spec->registers[i], &place))
					return fail(
						error,
						"-%c '%s': '%s' is no register that carries "
					        "arguments; use one of " ARGUMENT_REGISTER_NAMES,
						trigger->option, trigger->text, spec->registers[i]);
	return 0;
}

static void place_named_result(struct placed_value *value)
{
	const struct value_type *type = value->type;
	enum word_class class = type->format != VALUE_FLOAT ? CLASS_INTEGER
	                        : type->size > 8            ? CLASS_LONG_DOUBLE
	                                                    : CLASS_VECTOR;

	value->place_count = (uint8_t)place_result((enum word_class[]){ class, class }, type->size,
	                                           value->places);
	value->is_by_reference = type->size > LARGEST_IN_REGISTERS;
}

/* `long_doubles` counts those so far: they lie on the stack, one after the other. */
static void place_named_argument(struct placed_value *value, const struct value_spec *spec,
                                 unsigned *long_doubles)
{
	size_t size =
		spec->type.format == VALUE_STRING_VIEW ? LARGEST_IN_REGISTERS : spec->type.size;

	value->place_count = 1;
	if (spec->stack_word) {
		value->places[0] = (struct place){ FROM_STACK, (uint16_t)(spec->stack_word - 1) };
	} else if (spec->register_count) {
		value->place_count = (uint8_t)spec->register_count;
		for (unsigned i = 0; i < MAX_PLACES; i++)
			place_of_register(spec->registers[MIN(i, spec->register_count - 1)],
			                  &value->places[i]);
	} else if (spec->slot == SLOT_FLOAT_ARGUMENT && size > 8) {
		value->places[0] = (struct place){ FROM_STACK, (uint16_t)(2 * (*long_doubles)++) };
	} else if (size > LARGEST_IN_REGISTERS) {
		value->places[0] = (struct place){ FROM_STACK, 0 };
	} else {
		value->place_count = (uint8_t)((size + 7) / 8);
		for (unsigned i = 0; i < value->place_count; i++)
			value->places[i] = nth_argument(spec->slot == SLOT_FLOAT_ARGUMENT,
			                                spec->number - 1 + i);
	}
}

/* Arguments beyond what one event can hold are left out. */
static bool fits(const struct argument_planner *planner, struct placed_value *argument,
                 uint32_t *words)
{
	capture_list captures = { 0 };

	settle_capture(argument);

	bool has_captures = add_captures(&captures, argument, planner->max_string);

	FOR_EACH(capture, &captures)
		*words += capture_max_words(capture);
	free(captures.items);
	return has_captures && *words <= MAX_CAPTURE_WORDS;
}

static uint32_t integer_number_of(const struct placed_value *argument)
{
	return argument->place_count == 1 && argument->places[0].source == FROM_INTEGER_REGISTER
	               ? argument->places[0].index + 1U
	               : 0;
}

static const struct call_spec *keep(struct argument_planner *planner,
                                    const struct placed_value *arguments, size_t count,
                                    const struct placed_value *result)
{
	struct call_spec *spec = pool_alloc(&planner->pool, sizeof(*spec));
	struct parameter *types = pool_alloc(&planner->pool, count * sizeof(*types));
	struct placed_value *copies =
		pool_copy(&planner->pool, arguments, count * sizeof(*arguments));
	uint32_t kept = 0, words = 0;

	planner->failed |= !spec || !types || !copies;
	if (planner->failed)
		return NULL;
	for (; kept < count && fits(planner, &copies[kept], &words); kept++)
		types[kept] = (struct parameter){ arguments[kept].type,
			                          integer_number_of(&arguments[kept]) };
	*spec = (struct call_spec){
		copies, *result, { types, kept, result->type }, result_parts_of(result)
	};
	return spec;
}

const struct call_spec *plan_values(struct argument_planner *planner, const struct verdict *verdict,
                                    const struct callee *callee)
{
	struct placed_value arguments[MAX_ARGUMENTS], result = { 0 };
	unsigned count = 0, long_doubles = 0;

	(void)callee;
	for (const struct value_spec *spec = verdict->values;
	     spec < verdict->values + verdict->value_count; spec++) {
		struct placed_value value = { .type = pool_copy(&planner->pool, &spec->type,
			                                        sizeof(spec->type)) };

		planner->failed |= !value.type;
		if (planner->failed)
			return NULL;
		if (spec->slot == SLOT_RESULT) {
			place_named_result(&value);
			result = value;
		} else {
			place_named_argument(&value, spec, &long_doubles);
			arguments[count++] = value;
		}
	}
	return count || result.type ? keep(planner, arguments, count, &result) : NULL;
}
