/* Relates the condition of a trigger, as in if:arg1>5, to the types of a function's arguments. */
#pragma once

#include "protocol/rule.h"
#include "symbols/value_type.h"

/* Which argument the condition tests, or NULL if that is not recorded. `signature` may be NULL. */
const struct parameter *tested_parameter(const struct signature *signature,
                                         const struct condition *condition);

/* Makes the condition read its argument as one of this type, when recording and when reading. */
void fit_condition(struct condition *condition, const struct value_type *type);
