/* An option file is split into words as a shell would do it, with quotes, and # for comments. */
#include "option_file.h"

#include <errno.h>

#include "script/script.h"

enum {
	MAX_OPTION_FILE = 4 << 20
};

#define OPTION_COMMENT "uftrace-option:"
#define BLANKS " \t\r\n\f\v"

static size_t line_of(const char *start, const char *place)
{
	size_t line = 1;

	for (; start < place; start++)
		line += *start == '\n';
	return line;
}

/* A backslash at the end of a line joins it to the next. Elsewhere it is part of a pattern. */
static size_t blank_length(const char *text)
{
	if (text[0] == '\\' && (text[1] == '\r' || text[1] == '\n'))
		return 2;
	if (starts_with(text, "\u00a0"))
		return strlen("\u00a0");
	return *text && strchr(BLANKS, *text);
}

static int split(const char *text, word_list *words, struct pool *pool, struct error *error)
{
	AUTO_BUFFER struct buffer word = { 0 };

	for (const char *next =
	             text + (starts_with(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
	     *next;) {
		if (blank_length(next) || *next == '#') {
			next += *next == '#' ? strcspn(next, "\r\n") : blank_length(next);
			continue;
		}
		for (word.size = 0; *next && !blank_length(next); next++) {
			const char *closing =
				*next == '\'' || *next == '"'
					? next + 1 +
						  strcspn(next + 1, (char[]){ *next, '\n', '\0' })
					: NULL;

			if (closing && *closing != *next)
				return fail(error, "the quote in line %zu is not closed",
				            line_of(text, next));
			if (closing)
				buffer_put(&word, next + 1, (size_t)(closing - next - 1));
			else
				buffer_put_byte(&word, (uint8_t)*next);
			next = closing ? closing : next;
		}

		char *kept = pool_string(pool, buffer_text(&word));
		if (!kept || word.failed || !ARRAY_PUSH(words, kept))
			return fail_memory(error);
	}
	return 0;
}

int read_option_file(const char *path, word_list *words, struct pool *pool, struct error *error)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (buffer_read_file(&text, path, MAX_OPTION_FILE) < 0)
		return errno == EFBIG ? fail(error, "an option file may have %d MB at most",
		                             MAX_OPTION_FILE >> 20)
		                      : fail_errno(error, "cannot read this option file");
	if (strlen(buffer_text(&text)) != text.size)
		return fail(error, "it has zero bytes, as UTF-16 does; save it as UTF-8");
	return split(buffer_text(&text), words, pool, error);
}

/* Returns the options in a line that is an option comment of Python or Lua, and else "". */
static const char *options_in(const char *line)
{
	line += starts_with(line, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
	line += strspn(line, " \t");
	if (*line != '#' && !starts_with(line, "--"))
		return "";
	line += strspn(line, "#- \t");
	return starts_with(line, OPTION_COMMENT) ? line + strlen(OPTION_COMMENT) : "";
}

int read_script_options(const char *path, word_list *words, struct pool *pool, struct error *error)
{
	AUTO_BUFFER struct buffer text = { 0 };
	AUTO_BUFFER struct buffer lines = { 0 };

	if (script_read(path, &text, error) < 0)
		return -1;
	for (const char *line = buffer_text(&text); *line; line += *line != '\0') {
		const char *options = options_in(line);

		buffer_printf(&lines, "%.*s\n", (int)strcspn(options, "\n"), options);
		line += strcspn(line, "\n");
	}
	return split(buffer_text(&lines), words, pool, error) < 0
	               ? fail(error, "%s: %s", path, error->text)
	               : 0;
}
