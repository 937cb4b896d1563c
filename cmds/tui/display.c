#include "display.h"

#include <langinfo.h>
#include <locale.h>
#include <signal.h>
#include <termios.h>

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <termcap.h>

#include "base/output.h"
#include "pen.h"

#define ADVICE "'tracery graph' and 'tracery report' print the same as plain text"

enum {
	ESCAPE_DELAY = 25, /* milliseconds */
};

static struct {
	SCREEN *screen;
	bool has_unicode;
	struct termios modes;   /* the original modes */
	struct buffer farewell; /* the bytes that undo what curses has sent */
	volatile sig_atomic_t is_ours;
	struct sigaction on_suspend;
} terminal;

/*
 * Restores the terminal by hand, since endwin() is not safe in a signal handler. The signal is
 * pending again when this returns.
 */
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
	pen_choose_colors(wants_colors);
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
