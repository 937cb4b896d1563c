/* Text from a traced program must stay text, wherever it is shown. */
#pragma once

#include "base/buffer.h"

/* Valid UTF-8 with no control characters: the rest becomes \n, \x1b and the like. */
void put_printable(struct buffer *out, const void *text, size_t size);

/* Escapes text for the inside of a C literal between two `quote` characters. */
void put_quoted(struct buffer *out, const void *text, size_t size, char quote);

enum {
	MAX_CHARACTER = 4
};

/* As UTF-8. Returns the length, or 0 if it is no character of Unicode. */
size_t encode_code_point(uint64_t code, char bytes[MAX_CHARACTER]);

/* The inside of a JSON string, and of an HTML element. These take printable text. */
void put_json(struct buffer *out, const void *text, size_t size);
void put_html(struct buffer *out, const void *text, size_t size);

/* One cell by RFC 4180. A leading apostrophe keeps a spreadsheet from taking it for a formula. */
void put_csv_cell(struct buffer *out, const char *text);

/* One word of a command that may be pasted into a shell; quoted only if it must be. */
void put_shell_quoted(struct buffer *out, const char *word);

/* The position of a word in "a|b|c", ignoring case, or -1. */
int position_in(const char *choices, const char *word);

/* How many edits of one letter turn one word into the other, ignoring case; long words are cut. */
size_t edit_distance(const char *left, const char *right);

/* Cuts the next line off a text, which may be NULL. NULL at the end. */
char *next_line(char **text);

/* The rest of the line after a prefix, or NULL. */
static inline char *after(char *line, const char *prefix)
{
	return starts_with(line, prefix) ? line + strlen(prefix) : NULL;
}
