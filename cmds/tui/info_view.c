/* What `tracery info` prints, preceded by a list of what the trace lacks. */
#include "base/text.h"
#include "text/info.h"
#include "text_rows.h"
#include "views.h"

enum {
	LOSS_WIDTH = 78,
	LOSS_INDENT = 3,
};

/* Appends the sentence, broken into lines that fit an 80-column terminal. */
static void add_loss(void *out, const char *sentence)
{
	struct buffer *losses = out;
	size_t line = losses->size;

	buffer_put_byte(losses, ' ');
	for (size_t length; *(sentence += strspn(sentence, " ")); sentence += length) {
		length = strcspn(sentence, " ");
		if (losses->size - line > LOSS_INDENT &&
		    losses->size - line + length > LOSS_WIDTH) {
			buffer_put_byte(losses, '\n');
			line = losses->size;
			buffer_fill(losses, ' ', LOSS_INDENT);
		}
		buffer_put_byte(losses, ' ');
		put_printable(losses, sentence, length);
	}
	buffer_put_byte(losses, '\n');
}

void put_losses(struct buffer *out, const struct trace *trace)
{
	trace_report_losses(trace, add_loss, out);
}

/* In `info`, every line starts with '#', and a title is underlined. */
static void put_facts(struct buffer *out, const struct trace *trace)
{
	struct printer printer = { .output.descriptor = -1 };

	print_info(&printer, trace);

	AUTO_FREE char *text = buffer_take_text(&printer.output.text);
	for (char *rest = text; rest && *rest;) {
		const char *line = strsep(&rest, "\n");

		if (*line && !starts_with(line, "# ="))
			buffer_printf(out, "%s%s\n", rest && starts_with(rest, "# =") ? "#" : " ",
			              line + 1);
	}
}

static bool refresh(struct pane *pane)
{
	const struct trace *trace = view_trace(pane->browser->view);
	AUTO_BUFFER struct buffer missing = { 0 };
	struct buffer text = { 0 };

	put_losses(&missing, trace);
	if (missing.size)
		buffer_printf(&text, "# what is missing\n%s\n", buffer_text(&missing));
	put_facts(&text, trace);
	return text_rows_set(pane, &text);
}

static int open_info(struct pane *pane, struct error *error)
{
	return refresh(pane) ? 0 : fail_memory(error);
}

const struct pane_kind info_view = {
	.size = sizeof(struct text_pane),
	.hints = "Esc back|Right scroll long lines|/ search|q quit",
	.open = open_info,
	.draw_row = text_rows_draw,
	.close = text_rows_close,
	.refresh = refresh,
	.put_text = text_rows_put,
};
