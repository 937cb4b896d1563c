/* The threads that the filters leave, to pick one for the replay. */
#include "analysis/trace_facts.h"
#include "base/units.h"
#include "parts.h"
#include "views.h"

enum {
	ID_WIDTH = 7,
	COUNT_WIDTH = 14,
};

struct threads {
	struct pane pane;
	ARRAY(uint32_t) tasks;
};

static int open_threads(struct pane *pane, struct error *error)
{
	struct threads *threads = (struct threads *)pane;
	const struct view *view = pane->browser->view;

	for (uint32_t task = 0; task < trace_tasks(view_trace(view))->count; task++)
		if (view_span_of(view, task).end_chunk && !ARRAY_PUSH(&threads->tasks, task))
			return fail_memory(error);
	pane->row_count = threads->tasks.count;
	buffer_put_text(&pane->title, "threads");
	return 0;
}

static void close_threads(struct pane *pane)
{
	free(((struct threads *)pane)->tasks.items);
}

static const struct trace_task *task_at(struct pane *pane, row_id row)
{
	return view_task(pane->browser->view, ((struct threads *)pane)->tasks.items[row]);
}

static void draw_heading(struct pane *pane, struct pen *pen)
{
	(void)pane;
	draw_title(pen, "Started at", DURATION_WIDTH, false);
	draw_title(pen, "Calls recorded", COUNT_WIDTH, false);
	draw_title(pen, "PID", ID_WIDTH, false);
	draw_title(pen, "TID", ID_WIDTH, false);
	pen_put(pen, STYLE_BOLD, "  NAME");
}

static void put_text(struct pane *pane, row_id row, struct buffer *out)
{
	const struct task_record *record = &task_at(pane, row)->record;

	buffer_printf(out, " %*d %*d  %s", ID_WIDTH, record->pid, ID_WIDTH, record->tid,
	              record->name);
}

static void draw_row(struct pane *pane, row_id row, struct pen *pen)
{
	const struct trace_task *task = task_at(pane, row);
	AUTO_BUFFER struct buffer text = { 0 };

	draw_duration(pen, time_into(view_trace(pane->browser->view), task->record.start));
	draw_count(pen, task->call_count, COUNT_WIDTH);
	put_text(pane, row, &text);
	draw_searchable(pane->browser, pen, STYLE_PLAIN, buffer_text(&text));
}

static bool handle(struct pane *pane, enum key_request request)
{
	if (request == DO_CHOOSE)
		replay_show(pane->browser, ((struct threads *)pane)->tasks.items[pane->cursor],
		            NULL);
	return request == DO_CHOOSE;
}

const struct pane_kind threads_view = {
	.size = sizeof(struct threads),
	.hints = "Enter replay this thread|Esc back|/ search|q quit",
	.open = open_threads,
	.draw_row = draw_row,
	.close = close_threads,
	.draw_heading = draw_heading,
	.put_text = put_text,
	.handle = handle,
};
