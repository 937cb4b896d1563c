#include "text/weight_text.h"

void print_weight(struct printer *printer, const struct weight *weight, int width, uint64_t amount)
{
	struct buffer *out = &printer->output.text;
	const size_t start = out->size;

	put_weight(out, weight, amount);
	pad_left(out, start, (size_t)width);
}

void print_weight_difference(struct printer *printer, const struct weight *weight, int width,
                             const uint64_t amounts[2])
{
	const uint64_t base = amounts[0], other = amounts[1];
	AUTO_BUFFER struct buffer text = { 0 };

	buffer_put_text(&text, other > base ? "+" : other < base ? "-" : "");
	put_weight(&text, weight, MAX(base, other) - MIN(base, other));
	pad_left(&text, 0, (size_t)width);
	print_colored(printer,
	              other > base   ? COLOR_RED
	              : other < base ? COLOR_BLUE
	                             : COLOR_NONE,
	              text.data, text.size);
}
