#include "text/printer.h"

#include "base/text.h"
#include "base/units.h"

static const struct {
	const char *terminal, *css;
} colors[] = {
	[COLOR_RED] = { "91", "color:red" },         [COLOR_GREEN] = { "32", "color:lime" },
	[COLOR_BLUE] = { "94", "color:dodgerblue" }, [COLOR_YELLOW] = { "33", "color:yellow" },
	[COLOR_MAGENTA] = { "35", "color:magenta" }, [COLOR_CYAN] = { "36", "color:cyan" },
	[COLOR_BOLD] = { "1", "font-weight:bold" },  [COLOR_GRAY] = { "90", "color:gray" },
};

void printer_begin_page(struct printer *printer)
{
	if (printer->is_html)
		buffer_put_text(&printer->output.text,
		                "<html>\n<head><meta charset='utf-8'></head>\n<body "
		                "style='background-color:black;color:white;'>\n<pre>\n");
}

void printer_end_page(struct printer *printer)
{
	if (printer->is_html)
		buffer_put_text(&printer->output.text, "</pre>\n</body>\n</html>\n");
}

void print_decorated(struct printer *printer, enum color color, const void *text, size_t size)
{
	struct buffer *out = &printer->output.text;
	bool is_colored = printer->has_colors && color != COLOR_NONE;

	if (is_colored) {
		buffer_put_text(out, printer->is_html ? "<span style='" : "\033[");
		buffer_put_text(out, printer->is_html ? colors[color].css : colors[color].terminal);
		buffer_put_text(out, printer->is_html ? "'>" : "m");
	}
	(printer->is_html ? put_html : buffer_put)(out, text, size);
	if (is_colored)
		buffer_put_text(out, printer->is_html ? "</span>" : "\033[0m");
}

void print_untrusted(struct printer *printer, const char *text, int width)
{
	AUTO_BUFFER struct buffer printable = { 0 };

	put_printable(&printable, text, strlen(text));
	if (width > 0)
		pad_left(&printable, 0, (size_t)width);
	else
		buffer_fill(&printable, ' ', (size_t)-width - MIN(printable.size, (size_t)-width));
	print_colored(printer, COLOR_NONE, printable.data, printable.size);
}

void print_duration(struct printer *printer, uint64_t time)
{
	struct buffer *out = &printer->output.text;
	char unit[2];

	put_duration(out, time);
	if (LIKELY(!printer->has_colors) || time < MILLISECOND || out->failed)
		return;
	out->size -= sizeof(unit);
	memcpy(unit, out->data + out->size, sizeof(unit));
	print_decorated(printer,
	                time < SECOND        ? COLOR_GREEN
	                : time < 60 * SECOND ? COLOR_YELLOW
	                                     : COLOR_RED,
	                unit, sizeof(unit));
}
