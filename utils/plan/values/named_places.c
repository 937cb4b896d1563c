#include "plan/values/named_places.h"

void place_named_argument(struct placed_value *value, const struct value_spec *spec,
                          unsigned *extended_floats)
{
	struct passing passing = passing_of_format(value->type);
	size_t size = spec->type.format == VALUE_STRING_VIEW ? 2 * sizeof(uint64_t) : passing.size;

	value->place_count = 1;
	if (spec->stack_word) {
		value->places[0] = (struct place){ FROM_STACK, (uint16_t)(spec->stack_word - 1) };
	} else if (spec->register_count) {
		value->place_count = (uint8_t)place_in_named_registers(
			spec->registers, spec->register_count, size, value->places);
	} else if (is_extended_type(value->type)) {
		value->places[0] =
			(struct place){ FROM_STACK, (uint16_t)(2 * (*extended_floats)++) };
	} else if (spec->slot == SLOT_FLOAT_ARGUMENT) {
		value->places[0] = nth_argument(true, spec->number - 1);
		if (value->places[0].source != FROM_STACK)
			value->place_count = (uint8_t)place_argument(
				&(struct argument_cursor){ .vectors = spec->number - 1 }, &passing,
				value->places);
	} else if (is_passed_by_address(&passing)) {
		value->places[0] = nth_argument(false, spec->number - 1);
		value->is_by_reference = true;
	} else if (size > MAX_IN_REGISTERS) {
		value->places[0] = (struct place){ FROM_STACK, 0 };
	} else {
		value->place_count = (uint8_t)((size + 7) / 8);
		for (unsigned i = 0; i < value->place_count; i++)
			value->places[i] = nth_argument(false, spec->number - 1 + i);
	}
}

void place_described_struct(struct placed_value *value, const struct value_spec *spec,
                            const struct passing *passing)
{
	if (spec->slot == SLOT_RESULT) {
		value->place_count = (uint8_t)place_result(passing, value->places);
		value->is_by_reference = passing->is_by_reference || !value->place_count;
	} else if (is_passed_by_address(passing)) {
		value->place_count = 1;
		value->is_by_reference = true;
	} else if (!spec->stack_word && !spec->register_count && !is_passed_as_integers(passing)) {
		struct argument_cursor cursor = { .integers = spec->number - 1 };

		value->place_count = (uint8_t)place_argument(&cursor, passing, value->places);
		value->is_by_reference = false;
	}
}
