/* Where a value is that a spec such as "arg2/x%rsi" spells out. */
#pragma once

#include "filter/value_spec.h"
#include "plan/values/call_spec.h"
#include "plan/values/passing.h"

/* `extended_floats` counts those so far: they lie on the stack, one after the other. */
void place_named_argument(struct placed_value *value, const struct value_spec *spec,
                          unsigned *extended_floats);

/* A struct whose fields are known need not be in integer registers. */
void place_described_struct(struct placed_value *value, const struct value_spec *spec,
                            const struct passing *passing);
