/* One function's callers, as an inverted tree, and below them its callees. */
#include "analysis/inverted_tree.h"
#include "tree_rows.h"
#include "views.h"

/* In a large tree, a path of callers with less of the function's time, in percent, is cut short. */
#define LEAST_SHARE 0.1

struct surroundings {
	struct call_tree above, below;
};

static void release_surroundings(void *answer)
{
	call_tree_free(&((struct surroundings *)answer)->above);
	call_tree_free(&((struct surroundings *)answer)->below);
}

static int read_large(struct view *view, uint32_t function, struct surroundings *trees,
                      struct error *error)
{
	const struct analysis_request request = tree_request(view);
	const struct tree_order orders[] = {
		{ view, { function, TREE_OF_CALLERS, .least_share = LEAST_SHARE }, &trees->above },
		{ view,
		  { function, TREE_OF_CALLEES, .most_paths = MOST_BROWSED_PATHS },
		  &trees->below },
	};

	return call_trees_read(&request, orders, COUNT_OF(orders), error);
}

static int read_surroundings(struct view *view, uint32_t subject, void *answer, struct error *error)
{
	const struct analysis_request request = tree_request(view);
	struct surroundings *trees = answer;
	struct grouping grouping = { 0 };
	struct call_tree whole = { 0 };
	int status = call_tree_read_if_small(view, &request, &whole, error);
	AUTO_FREE uint8_t *is_outermost = calloc(whole.nodes.count + 1, 1);

	if (status == TOO_MANY_PATHS)
		status = read_large(view, subject, trees, error);
	else if (status == 0 &&
	         !(is_outermost && grouping_init(&grouping, view, request.by) &&
	           call_tree_invert(&whole, group_of(&grouping, subject), 0, &trees->above) &&
	           call_tree_focus(&whole, group_of(&grouping, subject), &trees->below,
	                           is_outermost)))
		status = fail_memory(error);
	grouping_free(&grouping);
	call_tree_free(&whole);
	return status;
}

static int open_callers(struct pane *pane, struct error *error)
{
	static const struct job_kind kind = { sizeof(struct surroundings), read_surroundings,
		                              release_surroundings };
	const struct pane *graph = pane->browser->main_panes[VIEW_GRAPH];
	int status = tree_rows_open(pane, NULL, error);

	pane_load(pane, &kind, pane->subject);
	pane->chosen = graph ? graph->chosen : pane->chosen;
	buffer_printf(&pane->title, "around %s", browser_name(pane->browser, pane->subject));
	return status;
}

static bool refresh_callers(struct pane *pane)
{
	const struct surroundings *trees = pane->job->answer;
	struct outline outline = { 0 };

	if (!outline_add_tree(&outline, pane->browser, &trees->above, "Callers, in ") ||
	    !outline_add_tree(&outline, pane->browser, &trees->below, "Callees, in ")) {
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

const struct pane_kind callers_view = {
	.size = sizeof(struct outline_pane),
	.hints = "Esc back|Enter fold|g callers|L slowest|H histogram|O source|q quit|r report|/ "
		 "search",
	.open = open_callers,
	.draw_row = tree_rows_draw,
	.when_empty = "The chosen session has no call of this function; S picks another.",
	.close = outline_close,
	.refresh = refresh_callers,
	.draw_heading = tree_rows_draw_heading,
	.edge = outline_edge,
	.step = outline_step,
	.reveal = outline_reveal,
	.function_at = function_at,
	.handle = tree_rows_handle,
};
