/* The merged call tree. */
#include "tree_rows.h"
#include "views.h"

static int open_graph(struct pane *pane, struct error *error)
{
	const struct options *options = pane->browser->options;

	return tree_rows_open(pane, options->reports_too ? NULL : options->fields, error);
}

const struct pane_kind graph_view = {
	.size = sizeof(struct outline_pane),
	.hints = "Enter fold|g callers|L slowest|O source|/ search|f fields|q quit|l slowest "
		 "child|u parent|s sort",
	.open = open_graph,
	.draw_row = tree_rows_draw,
	.close = outline_close,
	.refresh = outline_refresh,
	.draw_heading = tree_rows_draw_heading,
	.edge = outline_edge,
	.step = outline_step,
	.reveal = outline_reveal,
	.function_at = outline_function_at,
	.handle = tree_rows_handle,
};
