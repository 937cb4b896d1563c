/* One function's callers, as an inverted tree, and below them its callees. */
#include "analysis/inverted_tree.h"
#include "tree_rows.h"
#include "views.h"

struct callers {
	struct outline_pane base;
	struct call_tree above, below;
};

static int open_callers(struct pane *pane, struct error *error)
{
	const struct pane *graph = pane->browser->main_panes[VIEW_GRAPH];
	int status = tree_rows_open(pane, NULL, error);

	pane->chosen = graph ? graph->chosen : pane->chosen;
	buffer_printf(&pane->title, "around %s", browser_name(pane->browser, pane->subject));
	return status;
}

static void free_trees(struct callers *callers)
{
	call_tree_free(&callers->above);
	call_tree_free(&callers->below);
}

static bool refresh_callers(struct pane *pane)
{
	struct callers *callers = (struct callers *)pane;
	const struct call_tree *tree = pane->job->answer;
	uint32_t function = browser_group(pane->browser, pane->job->view, pane->subject);
	AUTO_FREE uint8_t *is_outermost = calloc(tree->nodes.count, 1);
	struct outline outline = { 0 };

	free_trees(callers);
	if (!is_outermost || !call_tree_invert(tree, function, 0, &callers->above) ||
	    !call_tree_focus(tree, function, &callers->below, is_outermost) ||
	    !outline_add_tree(&outline, pane->browser, &callers->above, "Callers, in ") ||
	    !outline_add_tree(&outline, pane->browser, &callers->below, "Callees, in ")) {
		free(outline.branches.items);
		return false;
	}
	return outline_install(pane, &outline);
}

/* A heading stands for the function below it. */
static uint32_t function_at(struct pane *pane, row_id row)
{
	return branch_at(pane, row)->heading ? pane->subject : outline_function_at(pane, row);
}

static void close_callers(struct pane *pane)
{
	free_trees((struct callers *)pane);
	outline_close(pane);
}

const struct pane_kind callers_view = {
	.size = sizeof(struct callers),
	.hints = "Esc back|Enter fold|g callers|L slowest|H histogram|O source|q quit|r report|/ "
		 "search",
	.open = open_callers,
	.draw_row = tree_rows_draw,
	.when_empty = "The chosen session has no call of this function; S picks another.",
	.close = close_callers,
	.refresh = refresh_callers,
	.draw_heading = tree_rows_draw_heading,
	.edge = outline_edge,
	.step = outline_step,
	.reveal = outline_reveal,
	.function_at = function_at,
	.handle = tree_rows_handle,
};
