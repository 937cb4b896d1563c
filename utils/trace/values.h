/* Arguments and results, as they are stored with an event and as they are handed to a view. */
#pragma once

#include "base/buffer.h"
#include "base/bytes.h"
#include "filter/trigger.h"
#include "trace/event.h"
#include "trace/trace.h"

struct value {
	const struct value_type *type;
	uint64_t number;    /* an integer, sign-extended, or an address */
	struct bytes bytes; /* a float, a struct, a string, a pointee or a symbol's name */
	bool is_unreadable; /* nothing could be read at the address in `number` */
	bool is_cut;
};

/* An event's: one string. */
extern const struct signature text_signature;

void encode_value(struct buffer *out, const struct value *value);

/* The values of an entry with text_signature. A long text is cut. */
void encode_text(struct buffer *out, const char *text);

/* Returns how many the event has: its arguments, or for an exit its result. */
size_t decode_values(const struct trace *trace, const struct event *event,
                     struct value values[MAX_ARGUMENTS]);

/* False unless the callsite trigger has recorded it. Its bytes are its text, if it has any. */
bool decode_call_site(const struct trace *trace, const struct event *entry, struct value *site);

/* Which argument the condition tests, or NULL if that is not recorded. `signature` may be NULL. */
const struct parameter *tested_parameter(const struct signature *signature,
                                         const struct condition *condition);

/* Makes the condition read its argument as one of this type, when recording and when reading. */
void fit_condition(struct condition *condition, const struct value_type *type);
