#include "pane.h"

#include "browser.h"

enum {
	WHEEL_ROWS = 3,
	PAN_COLUMNS = 16,
	ROWS_IN_SIGHT = 2, /* the rows that stay visible beyond the cursor as it moves */
};

struct pane *pane_create(struct browser *browser, const struct pane_kind *kind, uint32_t subject,
                         struct error *error)
{
	struct pane *pane = calloc(1, kind->size);

	if (!pane) {
		fail_memory(error);
		return NULL;
	}
	*pane = (struct pane){ .kind = kind, .browser = browser, .subject = subject };
	if (kind->open(pane, error) < 0) {
		pane_free(pane);
		return NULL;
	}
	pane_refresh(pane);
	return pane;
}

void pane_free(struct pane *pane)
{
	if (!pane)
		return;
	if (pane->kind->close)
		pane->kind->close(pane);
	loader_drop(&pane->browser->loader, &pane->own_job);
	buffer_free(&pane->title);
	free(pane);
}

void pane_load(struct pane *pane, const struct job_kind *kind, uint32_t subject)
{
	pane->job = &pane->own_job;
	loader_drop(&pane->browser->loader, pane->job);
	loader_begin(&pane->browser->loader, pane->job, kind, subject);
}

void pane_invalidate(struct pane *pane)
{
	pane->version--;
}

void pane_refresh(struct pane *pane)
{
	const struct job *job = pane->job;

	if (job && job->answer && job->version != pane->version) {
		if (pane->kind->refresh(pane))
			pane->version = job->version;
		else
			browser_say(pane->browser, "Out of memory");
	}
	if (job && (!job->answer || job->version != pane->version))
		pane->has_rows = false;
	else if (!pane->has_rows || (!pane->kind->step && pane->cursor >= pane->row_count))
		pane->has_rows = pane_edge(pane, &pane->cursor, FORWARD, false);
}

int pane_height(void)
{
	return MAX(display_height() - TOP_MARGIN - BOTTOM_MARGIN, 1);
}

bool pane_edge(struct pane *pane, row_id *row, enum direction direction, bool into_folds)
{
	if (pane->kind->edge)
		return pane->kind->edge(pane, row, direction, into_folds);
	*row = direction == FORWARD ? 0 : pane->row_count - 1;
	return pane->row_count > 0;
}

bool pane_step(struct pane *pane, row_id *row, enum direction direction, bool into_folds)
{
	if (pane->kind->step)
		return pane->kind->step(pane, row, direction, into_folds);
	if (direction == FORWARD ? *row + 1 >= pane->row_count : *row == 0)
		return false;
	*row += (row_id)direction;
	return true;
}

/* Moves at most `rows` rows down, or up if that is negative. Returns how far it moved. */
static int walk(struct pane *pane, row_id *row, int rows)
{
	enum direction direction = rows < 0 ? BACKWARD : FORWARD;
	int done = 0;

	while (done != rows && pane_step(pane, row, direction, false))
		done += direction;
	return done;
}

/* Moves the cursor to a valid line of the screen, and returns the first row on the screen. */
static row_id settle(struct pane *pane)
{
	row_id top = pane->cursor;

	pane->cursor_y = -walk(pane, &top, -MIN(MAX(pane->cursor_y, 0), pane_height() - 1));
	return top;
}

/* Leaves no blank lines at the bottom while there are rows above the top. */
static void fill_screen(struct pane *pane)
{
	row_id row = pane->cursor;

	pane->cursor_y = MAX(pane->cursor_y, pane_height() - 1 - walk(pane, &row, pane_height()));
}

static void draw_rows(struct pane *pane)
{
	row_id row = settle(pane);
	int y = 0;

	do {
		struct pen pen = pen_at(TOP_MARGIN + y);

		pen.is_selected = y == pane->cursor_y;
		pane->kind->draw_row(pane, row, &pen);
		pen_fill(&pen, STYLE_PLAIN, pen.end);
	} while (++y < pane_height() && pane_step(pane, &row, FORWARD, false));
}

void pane_draw(struct pane *pane)
{
	const struct job *job = pane->job;
	struct pen heading = pen_at(TOP_MARGIN - 1), pen = pen_at(TOP_MARGIN + 1);

	if (pane->kind->draw_heading)
		pane->kind->draw_heading(pane, &heading);
	pen.x = 2;
	if (pane->has_rows)
		(pane->kind->draw_body ? pane->kind->draw_body : draw_rows)(pane);
	else if (job && job->has_failed)
		pen_put(&pen, STYLE_PROBLEM, job->error.text);
	else if (job && !job->is_finished)
		pen_put(&pen, STYLE_PLAIN, "Reading the trace...");
	else if (!pane->browser->is_interrupted)
		pen_put(&pen, STYLE_PLAIN,
		        pane->kind->when_empty ? pane->kind->when_empty
		                               : "There are no calls to show.");
}

static void move_cursor(struct pane *pane, int rows)
{
	int margin = MIN(ROWS_IN_SIGHT, (pane_height() - 1) / 2);
	row_id ahead;

	pane->cursor_y += walk(pane, &pane->cursor, rows);
	ahead = pane->cursor;
	pane->cursor_y =
		MIN(MAX(pane->cursor_y, margin), pane_height() - 1 - walk(pane, &ahead, margin));
}

/* The cursor keeps its line, except at the two ends. */
static void scroll_by(struct pane *pane, int rows)
{
	walk(pane, &pane->cursor, rows);
	fill_screen(pane);
}

void pane_go_to(struct pane *pane, row_id row)
{
	if (pane->kind->reveal)
		pane->kind->reveal(pane, row);

	row_id shown = settle(pane);
	pane->cursor = row;
	for (pane->cursor_y = 0; pane->cursor_y < pane_height(); pane->cursor_y++) {
		if (shown == row) {
			move_cursor(pane, 0);
			return;
		}
		if (!pane_step(pane, &shown, FORWARD, false))
			break;
	}
	pane->cursor_y = pane_height() / 3;
	fill_screen(pane);
}

bool pane_handle(struct pane *pane, enum key_request request)
{
	if (!pane->has_rows)
		return false;
	if (pane->kind->handle && pane->kind->handle(pane, request))
		return true;
	switch (request) {
	case GO_UP:
	case GO_DOWN:
		move_cursor(pane, request == GO_UP ? -1 : 1);
		return true;
	case GO_PAGE_UP:
	case GO_PAGE_DOWN:
		scroll_by(pane, request == GO_PAGE_UP ? -pane_height() : pane_height());
		return true;
	case GO_FIRST:
	case GO_LAST:
		pane_edge(pane, &pane->cursor, request == GO_FIRST ? FORWARD : BACKWARD, false);
		pane->cursor_y = pane_height() - 1;
		return true;
	case DO_CENTRE:
		pane->cursor_y = pane_height() / 2;
		return true;
	case GO_LEFT:
	case DO_PAN_LEFT:
		pane->pan = MAX(pane->pan - PAN_COLUMNS, 0);
		return true;
	case GO_RIGHT:
	case DO_PAN_RIGHT:
		pane->pan += PAN_COLUMNS;
		return true;
	default:
		return false;
	}
}

void pane_take_mouse(struct pane *pane, struct input input)
{
	int y = input.y - TOP_MARGIN;
	bool is_up = input.key == PRESS_WHEEL_UP;

	if (!pane->has_rows)
		return;
	if (input.key != PRESS_CLICK) {
		if (pane->kind->draw_body)
			pane_handle(pane, is_up ? GO_UP : GO_DOWN);
		else
			scroll_by(pane, is_up ? -WHEEL_ROWS : WHEEL_ROWS);
		return;
	}
	if ((pane->kind->click && pane->kind->click(pane, y, input.x)) || y < 0 ||
	    y >= pane_height())
		return;
	settle(pane);
	if (y == pane->cursor_y)
		pane_handle(pane, DO_CHOOSE);
	else
		pane->cursor_y += walk(pane, &pane->cursor, y - pane->cursor_y);
}

uint32_t pane_function(struct pane *pane)
{
	return pane->has_rows && pane->kind->function_at
	               ? pane->kind->function_at(pane, pane->cursor)
	               : 0;
}
