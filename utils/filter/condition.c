#include "filter/condition.h"

const struct parameter *tested_parameter(const struct signature *signature,
                                         const struct condition *condition)
{
	for (uint32_t i = 0; signature && i < signature->argument_count; i++)
		if (signature->arguments[i].integer_number == condition->argument + 1U)
			return &signature->arguments[i];
	return NULL;
}

static bool is_signed_type(const struct value_type *type)
{
	for (uint32_t i = 0; i < type->member_count; i++)
		if (type->members[i].value < 0)
			return true;
	return type->format == VALUE_AUTO || type->format == VALUE_SIGNED ||
	       type->format == VALUE_CHAR || (type->format == VALUE_ENUM && !type->member_count);
}

void fit_condition(struct condition *condition, const struct value_type *type)
{
	bool is_about_order =
		!(condition->comparison & IS_LESS) != !(condition->comparison & IS_GREATER);

	if (!is_integer_format(type->format) || !type->size || type->size >= sizeof(uint64_t))
		return;
	condition->spare_bits = (uint8_t)(64 - 8 * type->size);
	/* As in C, an int may equal 0xdeadbeef, and an unsigned int may equal -1. */
	condition->is_argument_signed =
		is_about_order ? is_signed_type(type) : condition->operand < 0;
}
