/* The call tree as boxes that are as wide as their time, with each one's callees below it. */
#include "base/units.h"
#include "outline.h"
#include "parts.h"
#include "views.h"

struct box {
	row_id row;
	double left; /* in columns */
	int from, to;
};

enum {
	FIRST_BRANCH = 1 /* row 0 stands above them all */
};

struct flame {
	struct outline_pane base;
	row_id zoom;             /* the branch that is zoomed to the whole width; 0 for all */
	row_id start;            /* where the cursor was put at first, or 0 */
	uint32_t top;            /* the depth of the first line */
	ARRAY(struct box) boxes; /* by depth, then from the left; down to the last line */
};

static int open_flame(struct pane *pane, struct error *error)
{
	(void)error;
	pane->job = browser_tree(pane->browser);
	return 0;
}

static void close_flame(struct pane *pane)
{
	free(((struct flame *)pane)->boxes.items);
	outline_close(pane);
}

static uint64_t time_of(struct flame *flame, row_id row)
{
	return row ? branch_statistics(branch_at(&flame->base.pane, row))->total
	           : flame->base.outline.whole;
}

/*
 * If a chain of single children would fill the screen, it is scrolled off, down to where the time
 * divides.
 */
static bool refresh_flame(struct pane *pane)
{
	struct flame *flame = (struct flame *)pane;
	bool is_untouched = !pane->has_rows || pane->cursor == flame->start;
	row_id end = 0;

	flame->zoom = 0;
	if (!outline_refresh(pane))
		return false;
	for (row_id next; (next = outline_relative(pane, end, GO_SLOWEST_CHILD)) &&
	                  time_of(flame, next) >= time_of(flame, 0) / 10 * 9;)
		end = next;

	uint32_t depth = branch_at(pane, end)->depth;
	flame->start = is_untouched ? FIRST_BRANCH : 0;
	if (is_untouched && depth > (uint32_t)pane_height() / 2 && end > FIRST_BRANCH) {
		flame->start = end;
		flame->top = depth - (uint32_t)pane_height() / 4;
		pane->cursor = end;
		pane->has_rows = true;
	}
	return true;
}

/* Leaves out what is narrower than a column. */
static void place_children(struct flame *flame, struct box parent, double scale)
{
	const struct branch *branch = branch_at(&flame->base.pane, parent.row);
	double left = parent.left;

	for (row_id row = branch->first_child; row < branch->first_child + branch->child_count;
	     row++) {
		double width = (double)time_of(flame, row) * scale;
		struct box box = { row, left, (int)(left + 0.5),
			           MIN((int)(left + width + 0.5), parent.to) };

		if (width >= 1 && box.from < box.to && !ARRAY_PUSH(&flame->boxes, box))
			return;
		left += width;
	}
}

static const struct box *selected_box(const struct flame *flame)
{
	FOR_EACH(box, &flame->boxes)
		if (box->row == flame->base.pane.cursor)
			return box;
	return NULL;
}

static void place_boxes(struct flame *flame)
{
	struct pane *pane = &flame->base.pane;
	struct box whole = { flame->zoom, 0, 0, display_width() };
	double scale = whole.to / (double)MAX(time_of(flame, flame->zoom), 1);
	size_t next = 0;

	flame->boxes.count = 0;
	for (struct box box = whole; box.row && branch_at(pane, box.row)->depth >= flame->top;
	     box.row = branch_at(pane, box.row)->parent)
		next += ARRAY_PUSH(&flame->boxes, box);
	place_children(flame, whole, scale);
	for (; next < flame->boxes.count; next++)
		if (branch_at(pane, flame->boxes.items[next].row)->depth + 1 <
		    flame->top + (uint32_t)pane_height())
			place_children(flame, flame->boxes.items[next], scale);
}

/* Scrolls and zooms as far as it takes to show the selected branch. */
static void lay_out(struct flame *flame)
{
	struct pane *pane = &flame->base.pane;
	const struct branch *selected = branch_at(pane, pane->cursor);
	uint32_t below = (uint32_t)pane_height() * 3 / 4;

	flame->top = MIN(MAX(flame->top + below, selected->depth) - below,
	                 selected->depth - MIN(selected->depth, below / 3));
	place_boxes(flame);
	for (int attempt = 0; attempt < 2 && !selected_box(flame); attempt++) {
		flame->zoom = attempt ? pane->cursor : selected->parent;
		place_boxes(flame);
	}
}

static enum style style_of(struct pane *pane, row_id row)
{
	uint32_t function = branch_at(pane, row)->function, hash = 0;
	enum style style = function ? function_style(pane->browser, function) : STYLE_FAINT;

	if (row == pane->cursor)
		return STYLE_FLAME_CHOSEN;
	if (search_finds_function(pane->browser, function))
		return STYLE_MATCH;
	if (style != STYLE_PLAIN)
		return style == STYLE_LIBRARY ? STYLE_FLAME_LIBRARY : STYLE_FLAME_WAITING;
	for (const char *letter = outline_name(pane, row); *letter; letter++)
		hash = hash * 31 + (uint8_t)*letter;
	return STYLE_FLAME + hash % FLAME_SHADES;
}

static int line_of(struct flame *flame, const struct box *box)
{
	return (int)branch_at(&flame->base.pane, box->row)->depth - (int)flame->top;
}

static void draw_flame(struct pane *pane)
{
	struct flame *flame = (struct flame *)pane;

	lay_out(flame);
	FOR_EACH(box, &flame->boxes) {
		if (line_of(flame, box) < 0 || line_of(flame, box) >= pane_height())
			continue;

		struct pen pen = { .y = TOP_MARGIN + line_of(flame, box),
			           .x = box->from,
			           .end = box->to };
		enum style style = style_of(pane, box->row);
		pen_put(&pen, style, pen_has_colors() ? glyph("▏", "|") : "[");
		pen.end -= !pen_has_colors();
		pen_put(&pen, style, outline_name(pane, box->row));
		pen_fill(&pen, style, pen.end);
		pen.end = box->to;
		pen_put(&pen, style, "]");
	}
}

static void draw_heading(struct pane *pane, struct pen *pen)
{
	struct flame *flame = (struct flame *)pane;
	AUTO_BUFFER struct buffer time = { 0 };

	if (!pane->has_rows)
		return;
	lay_out(flame);
	put_short_duration(&time, time_of(flame, flame->zoom));
	pen_printf(pen, STYLE_BOLD, " The full width is %s", buffer_text(&time));
	if (flame->zoom)
		pen_printf(pen, STYLE_PLAIN, ", zoomed to %s", outline_name(pane, flame->zoom));
}

static void describe(struct pane *pane, struct buffer *out)
{
	struct flame *flame = (struct flame *)pane;
	const struct statistics *all = branch_statistics(branch_at(pane, pane->cursor));

	buffer_printf(out, "%.1f%%, total ",
	              100 * (double)all->total / (double)MAX(time_of(flame, 0), 1));
	put_short_duration(out, all->total);
	buffer_put_text(out, ", self ");
	put_short_duration(out, all->self);
	buffer_put_text(out, ", ");
	put_grouped(out, all->calls);
	buffer_printf(out, " call%s: %s", all->calls == 1 ? "" : "s",
	              outline_name(pane, pane->cursor));
}

/* The next box on the line, or else a sibling that is too narrow to have one. */
static row_id neighbour(struct flame *flame, enum direction direction)
{
	struct pane *pane = &flame->base.pane;
	const struct box *box = selected_box(flame);
	size_t next = box ? (size_t)(box - flame->boxes.items + direction) : SIZE_MAX;

	if (next < flame->boxes.count &&
	    line_of(flame, &flame->boxes.items[next]) == line_of(flame, box))
		return flame->boxes.items[next].row;
	return outline_relative(pane, pane->cursor,
	                        direction == FORWARD ? GO_NEXT_SIBLING : GO_PREVIOUS_SIBLING);
}

/* Prefers the child that leads to the zoomed branch, if that is below the cursor. */
static row_id child_to_enter(struct flame *flame)
{
	struct pane *pane = &flame->base.pane;

	for (row_id row = flame->zoom; row; row = branch_at(pane, row)->parent)
		if (branch_at(pane, row)->parent == pane->cursor)
			return row;
	return outline_relative(pane, pane->cursor, GO_SLOWEST_CHILD);
}

static bool handle(struct pane *pane, enum key_request request)
{
	struct flame *flame = (struct flame *)pane;
	row_id next = 0;

	switch (request) {
	case GO_UP:
	case GO_PARENT:
	case GO_NEXT_SIBLING:
	case GO_PREVIOUS_SIBLING:
	case GO_SLOWEST_CHILD:
		next = outline_relative(pane, pane->cursor, request);
		break;
	case GO_DOWN:
		next = child_to_enter(flame);
		break;
	case GO_LEFT:
	case GO_RIGHT:
		next = neighbour(flame, request == GO_LEFT ? BACKWARD : FORWARD);
		break;
	case GO_PAGE_UP:
	case GO_PAGE_DOWN:
		for (int line = 0; line < pane_height(); line++)
			handle(pane, request == GO_PAGE_UP ? GO_UP : GO_DOWN);
		break;
	case GO_LAST:
		for (row_id row = pane->cursor; row;
		     row = outline_relative(pane, row, GO_SLOWEST_CHILD))
			next = row;
		break;
	case GO_FIRST:
		next = 1;
		flame->zoom = 0;
		break;
	case DO_CHOOSE:
	case DO_TOGGLE:
		flame->zoom = flame->zoom == pane->cursor ? 0 : pane->cursor;
		break;
	case DO_ESCAPE:
		if (!flame->zoom)
			return false;
		/* Move the selection up to a box that is wide enough to see. */
		flame->zoom = 0;
		for (next = pane->cursor;
		     branch_at(pane, next)->parent &&
		     time_of(flame, next) < 2 * time_of(flame, 0) / (uint64_t)display_width();)
			next = branch_at(pane, next)->parent;
		break;
	default:
		return false;
	}
	pane->cursor = next ? next : pane->cursor;
	return true;
}

static bool click(struct pane *pane, int y, int x)
{
	struct flame *flame = (struct flame *)pane;

	FOR_EACH(box, &flame->boxes) {
		if (line_of(flame, box) != y || x < box->from || x >= box->to)
			continue;
		if (box->row == pane->cursor)
			return handle(pane, DO_CHOOSE);
		pane->cursor = box->row;
	}
	return true;
}

const struct pane_kind flame_view = {
	.size = sizeof(struct flame),
	.hints = "Arrows move|Enter zoom|Esc zoom out|g callers|L slowest|/ search|q quit|O source",
	.open = open_flame,
	.close = close_flame,
	.refresh = refresh_flame,
	.draw_heading = draw_heading,
	.draw_body = draw_flame,
	.describe = describe,
	.edge = outline_edge,
	.step = outline_step,
	.reveal = outline_reveal,
	.function_at = outline_function_at,
	.handle = handle,
	.click = click,
};
