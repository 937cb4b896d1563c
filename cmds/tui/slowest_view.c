/* The longest calls of one function. */
#include "analysis/trace_facts.h"
#include "base/units.h"
#include "parts.h"
#include "read/off_cpu.h"
#include "text/call_text.h"
#include "text/slowest.h"
#include "views.h"

enum {
	LISTED_CALLS = 100,
	TID_WIDTH = 7,
};

static int read_slowest(struct view *view, uint32_t function, void *answer, struct error *error)
{
	return find_slowest(view, function, LISTED_CALLS, off_cpu_is_loaded(view_trace(view)),
	                    answer, error);
}

static void release_slowest(void *answer)
{
	slow_calls_free(answer);
}

static int open_slowest(struct pane *pane, struct error *error)
{
	static const struct job_kind kind = { sizeof(struct slow_calls), read_slowest,
		                              release_slowest };

	/* If the trace has no context switches, the list shows self times instead. */
	off_cpu_load(view_trace(pane->browser->view), error);
	buffer_printf(&pane->title, "slowest of %s", browser_name(pane->browser, pane->subject));
	pane_load(pane, &kind, pane->subject);
	return 0;
}

static bool refresh(struct pane *pane)
{
	pane->row_count = ((const struct slow_calls *)pane->job->answer)->count;
	return true;
}

static const struct slow_call *call_at(struct pane *pane, row_id row)
{
	return &((const struct slow_calls *)pane->job->answer)->items[row];
}

static void draw_heading(struct pane *pane, struct pen *pen)
{
	draw_title(pen, "Total", DURATION_WIDTH, true);
	draw_title(pen, off_cpu_is_loaded(view_trace(pane->browser->view)) ? "On the CPU" : "Self",
	           DURATION_WIDTH, false);
	draw_title(pen, "Started at", DURATION_WIDTH, false);
	draw_title(pen, "TID", TID_WIDTH, false);
	pen_put(pen, STYLE_BOLD, "  CALL");
}

static void put_text(struct pane *pane, row_id row, struct buffer *out)
{
	put_call(out, pane->browser->view, &call_at(pane, row)->entry, &call_at(pane, row)->exit);
}

static void draw_row(struct pane *pane, row_id row, struct pen *pen)
{
	const struct trace *trace = view_trace(pane->browser->view);
	const struct slow_call *call = call_at(pane, row);
	AUTO_BUFFER struct buffer text = { 0 };

	draw_duration(pen, call->exit.total);
	draw_duration(pen, off_cpu_is_loaded(trace) ? call->exit.total - call->off_cpu
	                                            : call->exit.self);
	draw_duration(pen, time_into(trace, call->exit.start));
	pen_printf(pen, STYLE_PLAIN, " %*d", TID_WIDTH,
	           trace_task(trace, call->exit.task)->record.tid);
	begin_names(pane, pen);
	put_text(pane, row, &text);
	draw_searchable(pane->browser, pen, STYLE_PLAIN, buffer_text(&text));
	if (call->exit.flags & CALL_TIMING)
		draw_timing(pen, timing_of(&call->exit));
	pen_printf(pen, STYLE_WARM, "  %s", call_remark(pane->job->view, &call->exit));
}

/* If the stack is too long for the line, its inner end is kept. */
static void describe(struct pane *pane, struct buffer *out)
{
	AUTO_BUFFER struct buffer stack = { 0 };

	put_call_stack(&stack, pane->browser->view, path_of_slow_call(call_at(pane, pane->cursor)),
	               " > ");

	const char *text = buffer_text(&stack), *rest;
	while (text_width(text) > display_width() - (int)sizeof("... > ") &&
	       (rest = strstr(text, " > ")))
		text = rest + strlen(" > ");
	buffer_printf(out, "%s%s", text == buffer_text(&stack) ? "" : "... > ", text);
}

static uint32_t function_at(struct pane *pane, row_id row)
{
	return call_at(pane, row)->exit.function;
}

static bool handle(struct pane *pane, enum key_request request)
{
	struct event exit = call_at(pane, pane->cursor)->exit;

	if (request == DO_CHOOSE)
		replay_show(pane->browser, exit.task, &exit);
	if (request == SHOW_WHY)
		why_show(pane->browser, &exit);
	return request == DO_CHOOSE || request == SHOW_WHY;
}

const struct pane_kind slowest_view = {
	.size = sizeof(struct pane),
	.hints = "Enter show in the replay|w why|Esc back|H histogram|g callers|O source|q quit",
	.open = open_slowest,
	.draw_row = draw_row,
	.refresh = refresh,
	.draw_heading = draw_heading,
	.describe = describe,
	.function_at = function_at,
	.put_text = put_text,
	.handle = handle,
};
