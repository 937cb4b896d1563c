/* JSON that may stand in a script element. */
#pragma once

#include "base/buffer.h"

/* Writes the string with its quotes. It need not be printable. */
void put_page_string(struct buffer *out, const char *untrusted);

/* The same, followed by a comma. */
void put_page_item(struct buffer *out, const char *untrusted);

/* Writes each line of `remarks` as such an item, and uses them up. */
void put_page_remarks(struct buffer *out, struct buffer *remarks);

/* Ends a list, each of whose items was followed by a comma. */
void close_page_list(struct buffer *out, const char *end);
