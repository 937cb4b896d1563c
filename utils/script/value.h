/* Recorded values, as scripts get them. */
#pragma once

#include "script/language.h"

/* Sets the call's values. Their strings point into `texts`, and are valid until that changes. */
void convert_values(struct script_call *call, const struct trace *trace, const struct event *event,
                    struct buffer *texts);

/* Like convert_values(), but joins all values into one string. */
void convert_event_data(struct script_call *call, const struct trace *trace,
                        const struct event *event, struct buffer *texts);
