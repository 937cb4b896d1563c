#include "base/text.h"

#include <ctype.h>
#include <locale.h>
#include <pthread.h>
#include <wchar.h>
#include <wctype.h>

static locale_t utf8;

static void load_utf8(void)
{
	utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* Switches this thread to a UTF-8 locale, and returns the previous locale. */
static locale_t use_utf8(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load_utf8);
	return uselocale(utf8);
}

size_t encode_code_point(uint64_t code, char bytes[MAX_CHARACTER])
{
	/* glibc would encode higher numbers too, in more bytes. */
	if (code > 0x10ffff)
		return 0;

	locale_t previous = use_utf8();
	size_t length = wcrtomb(bytes, (wchar_t)code, &(mbstate_t){ 0 });
	uselocale(previous);
	return length == (size_t)-1 ? 0 : length;
}

/* Bidirectional overrides count as control characters: they reorder what follows on the line. */
static size_t printable_character_size(const char *text, size_t size)
{
	wchar_t character = 0;
	locale_t previous = use_utf8();
	size_t length = mbrtowc(&character, text, size, &(mbstate_t){ 0 });
	bool reorders = (character >= 0x202a && character <= 0x202e) ||
	                (character >= 0x2066 && character <= 0x2069);
	bool printable = length <= size && iswprint((wint_t)character) && !reorders;
	uselocale(previous);
	return printable ? length : 0;
}

void put_quoted(struct buffer *out, const void *text, size_t size, char quote)
{
	static const char controls[] = "\n\t\r\b", letters[] = "ntrb";

	for (const char *next = text; size > 0;) {
		uint8_t byte = (uint8_t)*next;
		size_t length = byte >= 0x80 ? printable_character_size(next, size)
		                             : byte >= ' ' && byte != 0x7f;
		const char *control = length || !byte ? NULL : strchr(controls, byte);

		if (quote && (byte == (uint8_t)quote || byte == '\\'))
			buffer_put_byte(out, '\\');
		if (length)
			buffer_put(out, next, length);
		else if (control)
			buffer_printf(out, "\\%c", letters[control - controls]);
		else
			buffer_printf(out, "\\x%02x", byte);
		next += MAX(length, 1);
		size -= MAX(length, 1);
	}
}

void put_printable(struct buffer *out, const void *text, size_t size)
{
	put_quoted(out, text, size, '\0');
}

void put_json(struct buffer *out, const void *text, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		uint8_t byte = ((const uint8_t *)text)[i];

		if (byte == '"' || byte == '\\')
			buffer_put_byte(out, '\\');
		buffer_put_byte(out, byte);
	}
}

void put_html(struct buffer *out, const void *text, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		uint8_t byte = ((const uint8_t *)text)[i];

		if (byte == '<')
			buffer_put_text(out, "&lt;");
		else if (byte == '>')
			buffer_put_text(out, "&gt;");
		else if (byte == '&')
			buffer_put_text(out, "&amp;");
		else
			buffer_put_byte(out, byte);
	}
}

void put_csv_cell(struct buffer *out, const char *text)
{
	const char *quote = strpbrk(text, ",\"") ? "\"" : "";

	buffer_put_text(out, quote);
	buffer_put_text(out, *text && strchr("=+-@", *text) ? "'" : "");
	for (; *text; text++)
		buffer_fill(out, *text, *text == '"' ? 2 : 1);
	buffer_put_text(out, quote);
}

void put_shell_quoted(struct buffer *out, const char *word)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@";
	AUTO_BUFFER struct buffer printable = { 0 };

	if (*word && *word != '=' && !word[strspn(word, plain)]) {
		buffer_put_text(out, word);
		return;
	}
	put_printable(&printable, word, strlen(word));

	bool is_printable = equals(buffer_text(&printable), word);
	buffer_put_text(out, is_printable ? "'" : "$'");
	for (; *word; word++) {
		if (!is_printable && !strchr(plain, *word))
			buffer_printf(out, "\\%03o", (uint8_t)*word);
		else if (*word == '\'')
			buffer_put_text(out, "'\\''");
		else
			buffer_put_byte(out, (uint8_t)*word);
	}
	buffer_put_byte(out, '\'');
}

size_t edit_distance(const char *left, const char *right)
{
	enum {
		LONGEST = 64
	};
	size_t rows = strnlen(left, LONGEST), columns = strnlen(right, LONGEST);
	size_t costs[LONGEST + 1];

	for (size_t column = 0; column <= columns; column++)
		costs[column] = column;
	for (size_t row = 0; row < rows; row++) {
		size_t diagonal = costs[0]++;

		for (size_t column = 0; column < columns; column++) {
			size_t replace = diagonal + (tolower((uint8_t)left[row]) !=
			                             tolower((uint8_t)right[column]));

			diagonal = costs[column + 1];
			costs[column + 1] = MIN(replace, MIN(diagonal, costs[column]) + 1);
		}
	}
	return costs[columns];
}

int position_in(const char *choices, const char *word)
{
	for (int position = 0; *choices; position++) {
		size_t length = strcspn(choices, "|");

		if (length == strlen(word) && strncasecmp(choices, word, length) == 0)
			return position;
		choices += length + (choices[length] == '|');
	}
	return -1;
}

char *next_line(char **text)
{
	char *line = strsep(text, "\n");

	if (line)
		line[strcspn(line, "\r")] = '\0';
	return line;
}
