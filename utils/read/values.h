/* Decodes the arguments or the result of an event. */
#pragma once

#include "filter/value_spec.h"
#include "format/value.h"
#include "read/event.h"
#include "read/trace.h"

/* Returns the number of values: an entry's arguments, or an exit's result. */
size_t decode_values(const struct trace *trace, const struct event *event,
                     struct value values[MAX_ARGUMENTS]);

/* decode_values() for values that are encoded as format/value.h says. */
size_t decode_native_values(const struct trace *trace, const struct event *event,
                            struct value values[MAX_ARGUMENTS]);

/*
 * Returns false unless the callsite trigger has recorded the call site. The value's bytes are the
 * site's text, if it has any.
 */
bool decode_call_site(const struct trace *trace, const struct event *entry, struct value *site);
