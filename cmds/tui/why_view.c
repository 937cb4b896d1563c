/* What `report --why` prints, for the call that was selected. */
#include "text/story.h"
#include "text_rows.h"
#include "views.h"

static int open_why(struct pane *pane, struct error *error)
{
	(void)error;
	buffer_printf(&pane->title, "why %s was slow", browser_name(pane->browser, pane->subject));
	return 0;
}

static const struct pane_kind why_view = {
	.size = sizeof(struct text_pane),
	.hints = "Esc back|Right scroll long lines|/ search|q quit",
	.open = open_why,
	.draw_row = text_rows_draw,
	.close = text_rows_close,
	.put_text = text_rows_put,
};

void why_show(struct browser *browser, const struct event *exit)
{
	struct printer printer = { .output.descriptor = -1,
		                   .width = (unsigned)display_width() - 1 };
	struct explanation explanation;
	struct error error;

	if (explain_call(browser->view, exit, &explanation, &error) < 0) {
		browser_say(browser, "%s", error.text);
	} else {
		print_stories(&printer, browser->view, &explanation);
		browser_open(browser, &why_view, exit->function);

		struct pane *pane = browser_pane(browser);
		if (pane->kind == &why_view && text_rows_set(pane, &printer.output.text))
			pane_refresh(pane);
	}
	buffer_free(&printer.output.text);
	explanation_free(&explanation);
}
