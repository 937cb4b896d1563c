/* The program images, to pick one for the graphs. Row 0 stands for all of them. */
#include "analysis/trace_facts.h"
#include "base/units.h"
#include "parts.h"
#include "views.h"

enum {
	PID_WIDTH = 7,
	COUNT_WIDTH = 14,
};

static int open_sessions(struct pane *pane, struct error *error)
{
	const struct trace *trace = view_trace(pane->browser->view);

	(void)error;
	pane->row_count = trace_images(trace)->count + 1;
	pane->has_rows = true;
	FOR_EACH(image, trace_images(trace))
		if (image->id == pane->browser->session)
			pane->cursor = (row_id)(image - trace_images(trace)->items) + 1;
	pane->cursor_y = pane_height() - 1;
	buffer_put_text(&pane->title, "sessions");
	return 0;
}

/* Returns NULL for row 0, which stands for all images. */
static const struct trace_image *image_at(struct pane *pane, row_id row)
{
	return row ? &trace_images(view_trace(pane->browser->view))->items[row - 1] : NULL;
}

static void draw_heading(struct pane *pane, struct pen *pen)
{
	(void)pane;
	draw_title(pen, "Started at", DURATION_WIDTH, false);
	draw_title(pen, "Calls recorded", COUNT_WIDTH, false);
	draw_title(pen, "PID", PID_WIDTH, false);
	pen_put(pen, STYLE_BOLD, "  PROGRAM");
}

static void put_text(struct pane *pane, row_id row, struct buffer *out)
{
	const struct trace_image *image = image_at(pane, row);

	if (image)
		buffer_printf(out, " %*d  %s  (%s)", PID_WIDTH, image->pid, file_name(image->path),
		              image->path);
	else
		buffer_printf(out, " %*s  All sessions", PID_WIDTH, "");
}

static void draw_row(struct pane *pane, row_id row, struct pen *pen)
{
	const struct trace *trace = view_trace(pane->browser->view);
	const struct trace_image *image = image_at(pane, row);
	AUTO_BUFFER struct buffer text = { 0 };
	uint64_t calls = 0;

	FOR_EACH(task, trace_tasks(trace))
		calls += !image || task->record.image == image->id ? task->call_count : 0;
	draw_duration(pen, image ? time_into(trace, image->time) : 0);
	draw_count(pen, calls, COUNT_WIDTH);
	put_text(pane, row, &text);
	pen->skip = pane->pan;
	draw_searchable(pane->browser, pen, STYLE_PLAIN, buffer_text(&text));
}

static bool handle(struct pane *pane, enum key_request request)
{
	if (request == DO_CHOOSE)
		browser_choose_session(pane->browser, pane->cursor
		                                              ? image_at(pane, pane->cursor)->id
		                                              : ALL_SESSIONS);
	return request == DO_CHOOSE;
}

const struct pane_kind sessions_view = {
	.size = sizeof(struct pane),
	.hints = "Enter show its graph|R report of all|/ search|q quit",
	.open = open_sessions,
	.draw_row = draw_row,
	.draw_heading = draw_heading,
	.put_text = put_text,
	.handle = handle,
};
