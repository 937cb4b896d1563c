#include "pen.h"

#include <stdarg.h>
#include <wchar.h>

#define NCURSES_WIDECHAR 1
#include <curses.h>

#include "base/text.h"

enum {
	USUAL = -1 /* the terminal's own colour */
};

static const struct look {
	attr_t plain, colored;
	short few[2], many[2]; /* foreground and background, for 8 colours and for 256 */
} looks[STYLE_COUNT] = {
	/* clang-format off */
	[STYLE_PLAIN] = { 0, 0, { USUAL, USUAL }, { USUAL, USUAL } },
	[STYLE_FAINT] = { 0, 0, { USUAL, USUAL }, { 244, USUAL } },
	[STYLE_BOLD] = { A_BOLD, A_BOLD, { USUAL, USUAL }, { USUAL, USUAL } },
	[STYLE_HOT] = { A_BOLD, 0, { COLOR_RED, USUAL }, { 203, USUAL } },
	[STYLE_WARM] = { 0, 0, { COLOR_YELLOW, USUAL }, { 172, USUAL } },
	[STYLE_LIBRARY] = { 0, 0, { COLOR_CYAN, USUAL }, { 37, USUAL } },
	[STYLE_VALUE] = { 0, 0, { COLOR_MAGENTA, USUAL }, { 170, USUAL } },
	[STYLE_KEY] = { A_BOLD, A_BOLD, { COLOR_CYAN, USUAL }, { 33, USUAL } },
	[STYLE_MATCH] = { A_BOLD | A_UNDERLINE, 0, { COLOR_BLACK, COLOR_GREEN }, { 16, 120 } },
	[STYLE_PROBLEM] = { A_BOLD, A_BOLD, { COLOR_RED, USUAL }, { 203, USUAL } },
	[STYLE_BAR] = { A_REVERSE, 0, { COLOR_WHITE, COLOR_BLUE }, { 253, 24 } },
	[STYLE_BAR_CHOSEN] = { A_BOLD, A_BOLD, { COLOR_BLUE, COLOR_WHITE }, { 24, 231 } },
	[STYLE_FLAME_WAITING] = { 0, 0, { COLOR_BLACK, COLOR_WHITE }, { 16, 249 } },
	[STYLE_FLAME_LIBRARY] = { 0, 0, { COLOR_BLACK, COLOR_CYAN }, { 16, 116 } },
	[STYLE_FLAME_CHOSEN] = { A_REVERSE, A_BOLD, { COLOR_WHITE, COLOR_BLUE }, { 231, 26 } },
	[STYLE_FLAME] = { 0, 0, { COLOR_BLACK, COLOR_RED }, { 16, 209 } },
	{ 0, 0, { COLOR_BLACK, COLOR_YELLOW }, { 16, 214 } },
	{ 0, 0, { COLOR_BLACK, COLOR_RED }, { 16, 216 } },
	{ 0, 0, { COLOR_BLACK, COLOR_YELLOW }, { 16, 221 } },
	{ 0, 0, { COLOR_BLACK, COLOR_YELLOW }, { 16, 208 } },
	/* clang-format on */
};

static bool uses_colors;

void pen_choose_colors(bool wants_colors)
{
	uses_colors =
		wants_colors && has_colors() && start_color() == OK && use_default_colors() == OK;
	for (short style = 0; uses_colors && style < STYLE_COUNT; style++) {
		const short *pair = COLORS >= 256 ? looks[style].many : looks[style].few;

		init_pair((short)(style + 1), pair[0], pair[1]);
	}
}

bool pen_has_colors(void)
{
	return uses_colors;
}

struct pen pen_at(int y)
{
	return (struct pen){ .y = y, .end = y >= 0 && y < LINES ? COLS : 0 };
}

static void use_style(const struct pen *pen, enum style style)
{
	if (pen->is_selected && !(style == STYLE_MATCH && uses_colors))
		attr_set(A_REVERSE | (looks[style].plain & A_UNDERLINE), 0, NULL);
	else if (uses_colors)
		attr_set(looks[style].colored, (short)(style + 1), NULL);
	else
		attr_set(looks[style].plain, 0, NULL);
}

/* Returns the next character, and advances the text. An invalid byte counts as one character. */
static wchar_t next_character(const char **text)
{
	wchar_t character;
	size_t size = mbrtowc(&character, *text, MB_CUR_MAX, &(mbstate_t){ 0 });
	bool is_sound = size <= MB_CUR_MAX && wcwidth(character) >= 0;

	*text += is_sound ? size : 1;
	return is_sound ? character : L'?';
}

void pen_put(struct pen *pen, enum style style, const char *text)
{
	AUTO_BUFFER struct buffer printable = { 0 };

	put_printable(&printable, text, strlen(text));
	use_style(pen, style);
	for (text = buffer_text(&printable); *text && pen->x < pen->end;) {
		wchar_t character = next_character(&text);
		int width = wcwidth(character), skipped = MIN(width, pen->skip);

		pen->skip -= skipped;
		/* A wide character that only half fits is drawn as a blank. */
		if (skipped || pen->x + width > pen->end) {
			pen_fill(pen, style, pen->x + width - skipped);
		} else {
			mvaddnwstr(pen->y, pen->x, &character, 1);
			pen->x += width;
		}
	}
}

void pen_printf(struct pen *pen, enum style style, const char *format, ...)
{
	char *text;
	va_list arguments;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) >= 0) {
		pen_put(pen, style, text);
		free(text);
	}
	va_end(arguments);
}

void pen_fill(struct pen *pen, enum style style, int until)
{
	use_style(pen, style);
	for (; pen->x < MIN(until, pen->end); pen->x++)
		mvaddch(pen->y, pen->x, ' ');
}

int text_width(const char *text)
{
	int width = 0;

	while (*text)
		width += wcwidth(next_character(&text));
	return width;
}
