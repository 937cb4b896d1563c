/* What `tracery report --histogram` prints. */
#include "text/histogram.h"
#include "text_rows.h"
#include "views.h"

static int read_distribution(struct view *view, uint32_t function, void *answer,
                             struct error *error)
{
	return measure_distribution(view, function, answer, error);
}

static int open_histogram(struct pane *pane, struct error *error)
{
	static const struct job_kind kind = { sizeof(struct distribution), read_distribution,
		                              NULL };

	(void)error;
	buffer_printf(&pane->title, "times of %s", browser_name(pane->browser, pane->subject));
	pane_load(pane, &kind, pane->subject);
	return 0;
}

static bool refresh(struct pane *pane)
{
	struct printer printer = { .output.descriptor = -1 };

	print_histogram(&printer, browser_name(pane->browser, pane->subject), pane->job->answer,
	                LISTING_TEXT);
	return text_rows_set(pane, &printer.output.text);
}

static uint32_t function_at(struct pane *pane, row_id row)
{
	(void)row;
	return pane->subject;
}

const struct pane_kind histogram_view = {
	.size = sizeof(struct text_pane),
	.hints = "Esc back|L slowest|g callers|O source|q quit",
	.open = open_histogram,
	.draw_row = text_rows_draw,
	.close = text_rows_close,
	.refresh = refresh,
	.function_at = function_at,
	.put_text = text_rows_put,
};
