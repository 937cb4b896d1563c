/* The table of keys. */
#include "text_rows.h"
#include "views.h"

static int open_help(struct pane *pane, struct error *error)
{
	struct buffer text = { 0 };

	for (const struct binding *binding = bindings; binding->request; binding++) {
		AUTO_BUFFER struct buffer keys = { 0 };

		if (binding->section)
			buffer_printf(&text, "%s# %s\n", text.size ? "\n" : "", binding->section);
		put_keys(&keys, binding);
		buffer_printf(&text, "  %-9s %s\n", buffer_text(&keys), binding->help);
	}
	buffer_put_text(&text, "\n# Mouse\n  A click selects a row, a box or a tab; one on the "
	                       "selection is Enter.\n"
	                       "  A click on a title sorts the report. The wheel scrolls.\n");
	return text_rows_set(pane, &text) ? 0 : fail_memory(error);
}

const struct pane_kind help_view = {
	.size = sizeof(struct text_pane),
	.hints = "Esc back|PgDn more|/ search|q quit",
	.open = open_help,
	.draw_row = text_rows_draw,
	.close = text_rows_close,
	.put_text = text_rows_put,
};
