/* Output for people: plain, coloured for a terminal, or a page of HTML. */
#pragma once

#include "base/output.h"

/* The first eight are in the order of trigger_colors. */
enum color {
	COLOR_RED,
	COLOR_GREEN,
	COLOR_BLUE,
	COLOR_YELLOW,
	COLOR_MAGENTA,
	COLOR_CYAN,
	COLOR_BOLD,
	COLOR_GRAY,
	COLOR_NONE,
};

struct printer {
	struct output output;
	bool has_colors;
	bool is_html;
	bool is_for_people; /* a terminal or a page, and not a script, gets it */
	unsigned width;     /* of the terminal, in columns; or 0 */
};

void printer_begin_page(struct printer *printer);
void printer_end_page(struct printer *printer);

void print_decorated(struct printer *printer, enum color color, const void *text, size_t size);

/* `text` must be printable already. */
static inline void print_colored(struct printer *printer, enum color color, const void *text,
                                 size_t size)
{
	if (UNLIKELY(printer->has_colors || printer->is_html))
		print_decorated(printer, color, text, size);
	else
		buffer_put(&printer->output.text, text, size);
}

static inline void print_text(struct printer *printer, const char *text)
{
	print_colored(printer, COLOR_NONE, text, strlen(text));
}

/* Any bytes, padded to `width` on the left, or on the right if it is negative. */
void print_untrusted(struct printer *printer, const char *text, int width);

/* The colour of the unit shows the magnitude. */
void print_duration(struct printer *printer, uint64_t time);
