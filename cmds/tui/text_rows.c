#include "text_rows.h"

#include "search.h"

bool text_rows_set(struct pane *pane, struct buffer *text)
{
	struct text_pane *rows = (struct text_pane *)pane;
	bool is_fine = true;

	free(rows->text);
	rows->text = buffer_take_text(text);
	rows->lines.count = 0;
	for (char *rest = rows->text; is_fine && rest && *rest;)
		is_fine = ARRAY_PUSH(&rows->lines, strsep(&rest, "\n"));
	pane->row_count = rows->lines.count;
	return is_fine && rows->text;
}

void text_rows_close(struct pane *pane)
{
	free(((struct text_pane *)pane)->text);
	free(((struct text_pane *)pane)->lines.items);
}

/* A line that starts with "# " is a title. */
void text_rows_draw(struct pane *pane, row_id row, struct pen *pen)
{
	const char *line = ((struct text_pane *)pane)->lines.items[row];
	bool is_title = starts_with(line, "# ");

	pen_put(pen, STYLE_PLAIN, " ");
	pen->skip = pane->pan;
	draw_searchable(pane->browser, pen, is_title ? STYLE_KEY : STYLE_PLAIN,
	                is_title ? line + strlen("# ") : line);
}

void text_rows_put(struct pane *pane, row_id row, struct buffer *out)
{
	buffer_put_text(out, ((struct text_pane *)pane)->lines.items[row]);
}
