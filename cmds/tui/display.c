#include "display.h"

#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <termios.h>
#include <wchar.h>

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <termcap.h>

#include "base/output.h"
#include "base/text.h"

#define ADVICE "'tracery graph' and 'tracery report' print the same as plain text"

enum {
	USUAL = -1, /* the terminal's own colour */
	ESCAPE = 27,
	DELETE = 127,
	ESCAPE_DELAY = 25, /* milliseconds */
};

static const struct look {
	attr_t plain, colored;
	short few[2], many[2]; /* ink and paper, of 8 colours and of 256 */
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

static struct {
	SCREEN *screen;
	bool has_colors, has_unicode;
	struct termios modes;   /* as they were */
	struct buffer farewell; /* undoes what curses has sent */
	volatile sig_atomic_t is_ours;
	struct sigaction on_suspend;
} terminal;

/* endwin() is not safe in a handler. The signal is pending again when this returns. */
static void die_tidily(int number)
{
	if (terminal.is_ours) {
		write_all(STDOUT_FILENO, terminal.farewell.data, terminal.farewell.size);
		tcsetattr(STDOUT_FILENO, TCSANOW, &terminal.modes);
	}
	raise(number);
}

static void catch_fatal_signals(void)
{
	static const int harmless[] = { SIGCHLD, SIGCONT, SIGURG, SIGWINCH,
		                        SIGTSTP, SIGTTIN, SIGTTOU };
	struct sigaction before;

	for (int number = 1; number < NSIG; number++) {
		bool is_fatal =
			sigaction(number, NULL, &before) == 0 && before.sa_handler == SIG_DFL;

		for (size_t i = 0; i < COUNT_OF(harmless); i++)
			is_fatal &= number != harmless[i];
		if (is_fatal)
			sigaction(number,
			          &(struct sigaction){ .sa_handler = die_tidily,
			                               .sa_flags = SA_RESETHAND },
			          NULL);
	}
}

/* "" if the terminal lacks it. */
static const char *capability(const char *name)
{
	const char *text = tigetstr(name);

	return text ? text : "";
}

static int add_to_farewell(int byte)
{
	buffer_put_byte(&terminal.farewell, (uint8_t)byte);
	return byte;
}

static void prepare_farewell(bool has_mouse_reports)
{
	static const char *const names[] = { "sgr0", "cnorm", "rmkx", "rmcup" };

	if (has_mouse_reports)
		buffer_put_text(&terminal.farewell, "\033[?1006;1000l");
	for (size_t i = 0; i < COUNT_OF(names); i++)
		tputs(capability(names[i]), 1, add_to_farewell);
}

static void choose_colors(bool wants_colors)
{
	terminal.has_colors =
		wants_colors && has_colors() && start_color() == OK && use_default_colors() == OK;
	for (short style = 0; terminal.has_colors && style < STYLE_COUNT; style++) {
		const short *pair = COLORS >= 256 ? looks[style].many : looks[style].few;

		init_pair((short)(style + 1), pair[0], pair[1]);
	}
}

int display_open(bool wants_colors, struct error *error)
{
	const char *type = getenv("TERM");

	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return fail(error, "tui needs a terminal for its input and output; " ADVICE);

	/* Names are UTF-8 in any locale, as the other commands print them. */
	setlocale(LC_CTYPE, "");
	terminal.has_unicode = equals(nl_langinfo(CODESET), "UTF-8");
	if (!terminal.has_unicode)
		setlocale(LC_CTYPE, "C.UTF-8");

	tcgetattr(STDOUT_FILENO, &terminal.modes);
	catch_fatal_signals();
	terminal.screen = newterm(NULL, stdout, stdin);
	if (!terminal.screen || !*capability("cup")) {
		display_close();
		return fail(error,
		            "tui cannot draw on a terminal of type '%s'; set TERM, as in "
		            "TERM=xterm. " ADVICE,
		            type ? type : "");
	}
	prepare_farewell(mousemask(BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL) != 0);
	terminal.is_ours = true;
	mouseinterval(0);
	cbreak();
	noecho();
	keypad(stdscr, true);
	nodelay(stdscr, true);
	typeahead(-1);
	set_escdelay(ESCAPE_DELAY);
	choose_colors(wants_colors);
	return 0;
}

void display_close(void)
{
	if (terminal.screen) {
		endwin();
		delscreen(terminal.screen);
	}
	terminal.screen = NULL;
	terminal.is_ours = false;
	buffer_free(&terminal.farewell);
}

void display_lend(void)
{
	endwin();
	terminal.is_ours = false;
	sigaction(SIGTSTP, &(struct sigaction){ .sa_handler = SIG_DFL }, &terminal.on_suspend);
}

void display_take_back(void)
{
	sigaction(SIGTSTP, &terminal.on_suspend, NULL);
	terminal.is_ours = true;
	refresh();
}

int display_width(void)
{
	return COLS;
}

int display_height(void)
{
	return LINES;
}

bool display_has_colors(void)
{
	return terminal.has_colors;
}

const char *glyph(const char *unicode, const char *ascii)
{
	return terminal.has_unicode ? unicode : ascii;
}

void display_erase(void)
{
	erase();
}

void display_show(int cursor_y, int cursor_x)
{
	curs_set(cursor_x >= 0);
	move(cursor_y, MAX(cursor_x, 0));
	refresh();
}

void display_repaint(void)
{
	clearok(curscr, true);
}

static struct input read_mouse(void)
{
	MEVENT event;

	if (getmouse(&event) != OK)
		return (struct input){ 0 };
	return (struct input){ event.bstate & BUTTON4_PRESSED   ? PRESS_WHEEL_UP
		               : event.bstate & BUTTON5_PRESSED ? PRESS_WHEEL_DOWN
		               : event.bstate & BUTTON1_PRESSED ? PRESS_CLICK
		                                                : 0,
		               event.y, event.x };
}

static struct input translate(bool is_special, wint_t code)
{
	static const struct {
		bool is_special;
		wint_t code;
		enum special_key key;
	} keys[] = {
		{ true, KEY_UP, PRESS_UP },
		{ true, KEY_DOWN, PRESS_DOWN },
		{ true, KEY_LEFT, PRESS_LEFT },
		{ true, KEY_RIGHT, PRESS_RIGHT },
		{ true, KEY_PPAGE, PRESS_PAGE_UP },
		{ true, KEY_NPAGE, PRESS_PAGE_DOWN },
		{ true, KEY_HOME, PRESS_HOME },
		{ true, KEY_END, PRESS_END },
		{ true, KEY_FIND, PRESS_HOME },
		{ true, KEY_SELECT, PRESS_END },
		{ true, KEY_ENTER, PRESS_ENTER },
		{ false, '\n', PRESS_ENTER },
		{ true, KEY_BACKSPACE, PRESS_BACKSPACE },
		{ false, '\b', PRESS_BACKSPACE },
		{ false, DELETE, PRESS_BACKSPACE },
		{ false, ESCAPE, PRESS_ESCAPE },
		{ true, KEY_RESIZE, TERMINAL_RESIZED },
	};

	if (is_special && code == KEY_MOUSE)
		return read_mouse();
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (keys[i].is_special == is_special && keys[i].code == code)
			return (struct input){ .key = keys[i].key };
	return (struct input){ .key = is_special ? 0 : code };
}

struct input display_read(int timeout)
{
	struct pollfd keyboard = { .fd = STDIN_FILENO, .events = POLLIN };
	wint_t code;
	int kind = get_wch(&code);

	if (kind == ERR) {
		if (poll(&keyboard, 1, timeout) > 0 && (keyboard.revents & ~POLLIN))
			return (struct input){ .key = TERMINAL_GONE };
		kind = get_wch(&code);
	}
	return kind == ERR ? (struct input){ 0 } : translate(kind == KEY_CODE_YES, code);
}

struct pen pen_at(int y)
{
	return (struct pen){ .y = y, .end = y >= 0 && y < LINES ? COLS : 0 };
}

static void use_style(const struct pen *pen, enum style style)
{
	if (pen->is_selected && !(style == STYLE_MATCH && terminal.has_colors))
		attr_set(A_REVERSE | (looks[style].plain & A_UNDERLINE), 0, NULL);
	else if (terminal.has_colors)
		attr_set(looks[style].colored, (short)(style + 1), NULL);
	else
		attr_set(looks[style].plain, 0, NULL);
}

/* Moves on in the text. A byte that is no character counts as one. */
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
		/* Half of a wide character is a blank. */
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
