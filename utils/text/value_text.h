/* Arguments and results as printable text. */
#pragma once

#include "base/text.h"
#include "read/values.h"

void put_value(struct buffer *out, const struct value *value);

/* The value of an event's field, without the label's name and unit. */
void put_field_value(struct buffer *out, const struct value *value, const struct label *label);

/* An event's values, separated by commas. Returns how many there were. */
size_t put_event_values(struct buffer *out, const struct trace *trace, const struct event *event);

/* "shop.c:10". False if the trace does not say. */
bool put_source(struct buffer *out, const struct trace_function *function);

/* "shop.c:28" or "main+0x1c". False if it was not recorded. */
bool put_event_call_site(struct buffer *out, const struct trace *trace, const struct event *entry);

/*
 * Stores a VALUE_CHAR's byte, or its UTF-8 encoding. Returns the length, or 0 if the value is not a
 * character.
 */
size_t character_bytes(const struct value *value, char bytes[MAX_CHARACTER]);
