/* The fields of the view that this one is opened from, to show or hide. */
#include "views.h"

struct picker {
	struct pane pane;
	struct pane *target; /* just before it in the history */
};

static int open_fields(struct pane *pane, struct error *error)
{
	struct picker *picker = (struct picker *)pane;

	(void)error;
	picker->target = browser_pane(pane->browser);
	pane->row_count = picker->target->fields.count;
	buffer_put_text(&pane->title, "fields");
	return 0;
}

static void draw_heading(struct pane *pane, struct pen *pen)
{
	(void)pane;
	pen_printf(pen, STYLE_BOLD, "      %-16s TITLE", "FIELD");
}

static void put_text(struct pane *pane, row_id row, struct buffer *out)
{
	const struct field *field = field_at(((struct picker *)pane)->target->fields, row);

	buffer_printf(out, "%-16s %s", field->name, field->title);
}

static void draw_row(struct pane *pane, row_id row, struct pen *pen)
{
	AUTO_BUFFER struct buffer text = { 0 };

	put_text(pane, row, &text);
	pen_put(pen, STYLE_KEY,
	        ((struct picker *)pane)->target->chosen >> row & 1 ? "  [x] " : "  [ ] ");
	draw_searchable(pane->browser, pen, STYLE_PLAIN, buffer_text(&text));
}

static void toggle(struct pane *pane)
{
	struct pane *target = ((struct picker *)pane)->target;
	struct error error;

	target->chosen ^= 1ULL << pane->cursor;
	if (target->kind->take_fields && target->kind->take_fields(target, &error) < 0) {
		target->chosen ^= 1ULL << pane->cursor;
		browser_say(pane->browser, "%s", error.text);
	}
}

static bool handle(struct pane *pane, enum key_request request)
{
	if (request == DO_TOGGLE)
		toggle(pane);
	else if (request == DO_CHOOSE || request == SHOW_FIELDS)
		browser_go_back(pane->browser);
	else
		return false;
	return true;
}

static bool click(struct pane *pane, int y, int x)
{
	(void)x;
	if (y < 0 || y >= pane_height())
		return true;

	row_id row = pane->cursor + (row_id)(y - pane->cursor_y);
	if (row < pane->row_count) {
		pane_go_to(pane, row);
		toggle(pane);
	}
	return true;
}

const struct pane_kind fields_view = {
	.size = sizeof(struct picker),
	.hints = "Space show or hide|Enter done|q quit",
	.open = open_fields,
	.draw_row = draw_row,
	.draw_heading = draw_heading,
	.put_text = put_text,
	.handle = handle,
	.click = click,
};
