/*
 * Walks through JSON without building a tree, since most of a source map is text that is not
 * needed. Malformed input fails the cursor.
 */
#pragma once

#include "base/buffer.h"
#include "base/bytes.h"

/* Takes this punctuation if it comes next. */
bool json_take(struct bytes *json, char mark);

/* Within an array or an object: whether an item follows. If not, it takes the closing mark. */
bool json_has_item(struct bytes *json, char closing);

/* Replaces the contents of `text`. A value that is no string is skipped, and leaves it empty. */
void json_string(struct bytes *json, struct buffer *text);

void json_skip(struct bytes *json);
