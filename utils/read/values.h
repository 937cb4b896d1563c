/* The arguments and the result of an event, as they are handed to a view. */
#pragma once

#include "filter/value_spec.h"
#include "format/value.h"
#include "read/event.h"
#include "read/trace.h"

/* Returns how many the event has: its arguments, or for an exit its result. */
size_t decode_values(const struct trace *trace, const struct event *event,
                     struct value values[MAX_ARGUMENTS]);

/* decode_values() for values that are encoded as format/value.h says. */
size_t decode_native_values(const struct trace *trace, const struct event *event,
                            struct value values[MAX_ARGUMENTS]);

/* False unless the callsite trigger has recorded it. Its bytes are its text, if it has any. */
bool decode_call_site(const struct trace *trace, const struct event *entry, struct value *site);
