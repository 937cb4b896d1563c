#include "frame.h"

#include <inttypes.h>

#include "analysis/trace_facts.h"
#include "base/text.h"
#include "base/units.h"
#include "text/value_text.h"

const struct tab tabs[MAIN_VIEW_COUNT] = {
	{ " G graph ", SHOW_GRAPH },   { " R report ", SHOW_REPORT }, { " F flame ", SHOW_FLAME },
	{ " T replay ", SHOW_REPLAY }, { " I info ", SHOW_INFO },     { " ? help ", SHOW_HELP },
};

enum key_request tab_at(int x)
{
	for (enum main_view view = 0; view < MAIN_VIEW_COUNT; view++)
		if ((x -= text_width(tabs[view].label)) < 0)
			return tabs[view].request;
	return DO_NOTHING;
}

/*
 * Draws the text at the right end of the line, if there is room, and keeps the pen out of that
 * part.
 */
static void draw_at_end(struct pen *pen, enum style style, const char *text)
{
	AUTO_BUFFER struct buffer printable = { 0 };
	struct pen right = *pen;

	put_printable(&printable, text, strlen(text));
	right.x = pen->end = MAX(pen->x, pen->end - text_width(buffer_text(&printable)) - 2);
	pen_printf(&right, style, " %s ", text);
}

static void draw_tabs(struct browser *browser, struct pane *pane)
{
	const char *title = pane->title.size ? buffer_text(&pane->title)
	                                     : traced_program(view_trace(browser->view));
	struct pen pen = pen_at(0);

	for (enum main_view view = 0; view < MAIN_VIEW_COUNT; view++)
		pen_put(&pen, pane == browser->main_panes[view] ? STYLE_BAR_CHOSEN : STYLE_BAR,
		        tabs[view].label);
	draw_at_end(&pen, STYLE_BAR, title);
	pen_fill(&pen, STYLE_BAR, pen.end);
}

static void draw_progress(struct browser *browser, const struct job *job, struct pen *pen)
{
	const struct loader *loader = &browser->loader;
	AUTO_BUFFER struct buffer text = { 0 };

	if (job->answer)
		buffer_printf(&text, "only the first %.2g%% of the calls; ",
		              100 * loader->preview_share);
	if (job->has_failed)
		buffer_put_text(&text, job->error.text);
	else if (loader->running != job)
		buffer_put_text(&text, "waiting");
	else
		buffer_printf(&text, "reading %2.0f%%",
		              MIN(100.0 * (double)loader->progress.done /
		                          (double)MAX(loader->progress.total, 1),
		                  99));
	draw_at_end(pen, STYLE_BAR, buffer_text(&text));
}

static void draw_selection(struct browser *browser, struct pane *pane, struct pen *pen)
{
	const struct trace *trace = view_trace(browser->view);
	uint32_t function = pane_function(pane);
	AUTO_BUFFER struct buffer text = { 0 };

	if (pane->has_rows && pane->kind->describe) {
		pane->kind->describe(pane, &text);
		pen_put(pen, STYLE_BOLD, buffer_text(&text));
	} else if (function) {
		pen_put(pen, STYLE_BOLD, browser_name(browser, function));
		if (put_source(&text, trace_function(trace, function)))
			pen_printf(pen, STYLE_PLAIN, "  %s", buffer_text(&text));
		pen_printf(pen, STYLE_FAINT, "  %s", trace_module_name(trace, function));
	}
}

static void draw_hints(const char *hints, struct pen *pen)
{
	for (size_t length; *hints; hints += length + (hints[length] == '|')) {
		int key = (int)strcspn(hints, " ");

		length = strcspn(hints, "|");
		if (pen->x + 1 + (int)length > pen->end)
			return;
		pen_printf(pen, STYLE_KEY, " %.*s", key, hints);
		pen_printf(pen, STYLE_FAINT, "%.*s ", (int)length - key, hints + key);
	}
}

static void draw_last_line(struct browser *browser, const struct pane *pane)
{
	struct pen pen = pen_at(display_height() - 1);

	if (browser->shows_debugging)
		pen_printf(&pen, STYLE_FAINT,
		           " row %#" PRIx64 ", line %d of %d, view %zu, drawn in %.1f ms",
		           pane->cursor, pane->cursor_y + 1, pane_height(), browser->history_count,
		           (double)browser->time_to_draw / MILLISECOND);
	else if (browser->search.is_being_typed)
		draw_hints("Enter find|Esc cancel", &pen);
	else if (browser->search.text.size)
		draw_hints("> next match|< previous match|Esc end the search|q quit", &pen);
	else
		draw_hints(pane->kind->hints, &pen);
}

static struct pen status_pen(void)
{
	struct pen pen = pen_at(display_height() - BOTTOM_MARGIN), blank = pen;

	pen_fill(&blank, STYLE_PLAIN, blank.end);
	pen.x = 1;
	return pen;
}

void draw_frame(struct browser *browser)
{
	struct pane *pane = browser_pane(browser);
	const struct job *job = pane->job;

	display_erase();
	draw_tabs(browser, pane);
	pane_draw(pane);
	draw_last_line(browser, pane);

	struct pen pen = status_pen();
	if (job && (!job->is_finished || (job->has_failed && job->answer)))
		draw_progress(browser, job, &pen);
	if (browser->search.is_being_typed)
		pen_printf(&pen, STYLE_PLAIN, "/%s", buffer_text(&browser->search.text));
	else if (browser->message.size)
		pen_put(&pen, STYLE_WARM, buffer_text(&browser->message));
	else
		draw_selection(browser, pane, &pen);
	display_show(pen.y, browser->search.is_being_typed ? pen.x : -1);
}

void draw_busy_line(void)
{
	struct pen pen = status_pen();

	pen_put(&pen, STYLE_BOLD, "Reading; Esc stops");
	display_show(pen.y, -1);
}
