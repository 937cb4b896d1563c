/* Arguments and results as printable text. */
#pragma once

#include "trace/values.h"

/* The number that a value stands for: within its size, of no known type, and floating-point. */
uint64_t unsigned_of(const struct value *value);
int64_t automatic_of(const struct value *value);
long double float_of(const struct value *value);

void put_value(struct buffer *out, const struct value *value);

/* An event's values, separated by commas. Returns how many there were. */
size_t put_event_values(struct buffer *out, const struct trace *trace, const struct event *event);

/* "shop.c:10". False if the trace does not say. */
bool put_source(struct buffer *out, const struct trace_function *function);

/* "shop.c:28" or "main+0x1c". False if it was not recorded. */
bool put_event_call_site(struct buffer *out, const struct trace *trace, const struct event *entry);
