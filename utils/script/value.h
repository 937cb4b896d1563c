/* Recorded values, as scripts get them. */
#pragma once

#include "script/language.h"

/* Sets the call's values. Their texts lie in `texts`, until that changes. */
void convert_values(struct script_call *call, const struct trace *trace, const struct event *event,
                    struct buffer *texts);

/* The same, but all of them as one text. */
void convert_event_data(struct script_call *call, const struct trace *trace,
                        const struct event *event, struct buffer *texts);
