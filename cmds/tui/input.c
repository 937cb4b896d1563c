#include "input.h"

#include <poll.h>
#include <wchar.h>

#define NCURSES_WIDECHAR 1
#include <curses.h>

enum {
	ESCAPE = 27,
	DELETE = 127,
};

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

struct input read_input(int timeout)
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
