/* Escaping. Text from a traced program must never act as markup or control codes in any output. */
#pragma once

#include "base/buffer.h"

/*
 * Appends the text as valid UTF-8 without control characters. Other bytes become escapes such as \n
 * and \x1b.
 */
void put_printable(struct buffer *out, const void *text, size_t size);

/* Escapes text for the inside of a C literal between two `quote` characters. */
void put_quoted(struct buffer *out, const void *text, size_t size, char quote);

enum {
	MAX_CHARACTER = 4
};

/* Encodes a code point as UTF-8. Returns the length, or 0 if it is not a Unicode character. */
size_t encode_code_point(uint64_t code, char bytes[MAX_CHARACTER]);

/* These functions escape printable text for the inside of a JSON string or of an HTML element. */
void put_json(struct buffer *out, const void *text, size_t size);
void put_html(struct buffer *out, const void *text, size_t size);

/*
 * Appends one cell as RFC 4180 quotes it. If a spreadsheet would take the text for a formula, an
 * apostrophe is put in front.
 */
void put_csv_cell(struct buffer *out, const char *text);

/*
 * Appends one word of a command that may be pasted into a shell. The word is quoted only if
 * necessary.
 */
void put_shell_quoted(struct buffer *out, const char *word);

/* The position of a word in "a|b|c", ignoring case, or -1. */
int position_in(const char *choices, const char *word);

/* How many edits of one letter turn one word into the other, ignoring case; long words are cut. */
size_t edit_distance(const char *left, const char *right);

/* Cuts the next line off *text, which may be NULL. Returns NULL at the end. */
char *next_line(char **text);

/* The rest of the line after a prefix, or NULL. */
static inline char *after(char *line, const char *prefix)
{
	return starts_with(line, prefix) ? line + strlen(prefix) : NULL;
}
