#include "tree_rows.h"

#include <inttypes.h>

#include "browser.h"
#include "parts.h"
#include "text/graph_fields.h"

/* The fields of `tracery graph` lie between SHARE and CALLS. */
enum {
	SHARE,
	FIRST_OF_GRAPH,
	CALLS = FIRST_OF_GRAPH + GRAPH_FIELD_COUNT,
	FIELD_COUNT,
	TOTAL = FIRST_OF_GRAPH + GRAPH_TOTAL,
	SELF = FIRST_OF_GRAPH + GRAPH_SELF,
	ADDRESS = FIRST_OF_GRAPH + GRAPH_ADDRESS,
};

static struct field fields[FIELD_COUNT] = {
	[SHARE] = { "total-pct", NULL, SHARE_TITLE, SHARE_WIDTH },
	[CALLS] = { "call", "calls", "CALLS", CALLS_WIDTH },
};

int tree_rows_open(struct pane *pane, const char *list, struct error *error)
{
	memcpy(&fields[FIRST_OF_GRAPH], graph_fields, sizeof(graph_fields));
	pane->fields = FIELD_TABLE(fields);
	pane->chosen =
		1 << SHARE | 1 << TOTAL | 1 << CALLS | (display_width() >= WIDE_SCREEN) << SELF;
	if (parse_fields(pane->fields, list, &pane->chosen, error) < 0)
		return -1;
	pane->job = browser_tree(pane->browser);
	return 0;
}

void tree_rows_draw_heading(struct pane *pane, struct pen *pen)
{
	bool is_by_time = !((struct outline_pane *)pane)->is_in_call_order;

	for (size_t field = 0; field < FIELD_COUNT; field++)
		if (pane->chosen >> field & 1)
			draw_title(pen, fields[field].title, fields[field].width,
			           is_by_time && field == TOTAL);
	pen_put(pen, STYLE_BOLD, is_by_time ? "  FUNCTION" : "  FUNCTION, in order of first call");
}

static void draw_field(struct pane *pane, struct pen *pen, const struct branch *branch,
                       size_t field)
{
	const struct trace *trace = view_trace(pane->browser->view);
	const struct tree_node *node = &branch->nodes[branch->node];
	const struct statistics *all = &node->statistics;

	if (branch->heading || (!branch->function && field > TOTAL))
		pen_fill(pen, STYLE_PLAIN, pen->x + 1 + fields[field].width);
	else if (field == SHARE)
		draw_share(pen, all->total, ((struct outline_pane *)pane)->outline.whole);
	else if (field == CALLS)
		draw_count(pen, all->calls, fields[field].width);
	else if (field == ADDRESS)
		pen_printf(pen, STYLE_PLAIN, " %12" PRIx64,
		           trace_function_address(trace, trace_task(trace, node->task),
		                                  node->function, node->first_time));
	else if (field >= FIRST_OF_GRAPH + GRAPH_TOTAL_ESTIMATES)
		draw_count(pen, graph_field_value(field - FIRST_OF_GRAPH, all),
		           fields[field].width);
	else
		draw_duration(pen, graph_field_value(field - FIRST_OF_GRAPH, all));
}

/* The lines that lead from a row's ancestors to their later children. */
static void draw_guides(struct pane *pane, struct pen *pen, row_id row, struct indentation shown)
{
	AUTO_FREE bool *goes_on = calloc(shown.count + 1, sizeof(*goes_on));
	const struct branch *branch = branch_at(pane, row);

	for (row_id fork = branch->fork; goes_on && branch_at(pane, fork)->level > shown.first;
	     fork = branch_at(pane, branch_at(pane, fork)->parent)->fork)
		if (branch_at(pane, fork)->level - shown.first <= shown.count)
			goes_on[branch_at(pane, fork)->level - shown.first] =
				outline_relative(pane, fork, GO_NEXT_SIBLING);
	for (uint32_t level = 1; goes_on && level <= shown.count; level++) {
		if (branch->fork == row && shown.first + level == branch->level)
			pen_put(pen, STYLE_FAINT,
			        goes_on[level] ? glyph("├─", "|-") : glyph("└─", "`-"));
		else
			pen_put(pen, STYLE_FAINT, goes_on[level] ? glyph("│ ", "| ") : "  ");
	}
}

void tree_rows_draw(struct pane *pane, row_id row, struct pen *pen)
{
	const struct branch *branch = branch_at(pane, row);

	for (size_t field = 0; field < FIELD_COUNT; field++)
		if (pane->chosen >> field & 1)
			draw_field(pane, pen, branch, field);
	begin_names(pane, pen);

	struct indentation shown =
		indentation_for(pane, pen, branch_at(pane, pane->cursor)->level, branch->level);
	draw_guides(pane, pen, row, shown);
	draw_fold_mark(pen, shown, branch->depth, branch->child_count, !branch->is_unfolded);
	if (branch->function)
		draw_function(pane, pen, branch->function);
	else
		pen_printf(pen, branch->parent ? STYLE_FAINT : STYLE_BOLD, "%s%s",
		           branch->heading ? branch->heading : "", outline_name(pane, row));
	if (branch->function)
		draw_timing(pen, graph_timing(pane->chosen >> FIRST_OF_GRAPH,
		                              &branch->nodes[branch->node].statistics));
}

static void fold_below(struct pane *pane, bool unfolds, bool is_deep)
{
	const struct branch *top = branch_at(pane, pane->cursor);
	uint32_t first = top->first_child, end = first + top->child_count;

	/* All descendants of one depth are consecutive too. */
	while (first < end) {
		for (uint32_t row = first; row < end; row++)
			branch_at(pane, row)->is_unfolded = unfolds;
		if (!is_deep)
			break;
		first = branch_at(pane, first)->first_child;
		end = branch_at(pane, end - 1)->first_child + branch_at(pane, end - 1)->child_count;
	}
}

static void go_to(struct pane *pane, row_id row)
{
	if (row)
		pane_go_to(pane, row);
}

bool tree_rows_handle(struct pane *pane, enum key_request request)
{
	struct branch *branch = branch_at(pane, pane->cursor);

	switch (request) {
	case DO_CHOOSE:
	case DO_TOGGLE:
		branch->is_unfolded = !branch->is_unfolded;
		return true;
	case GO_LEFT:
		go_to(pane, branch->is_unfolded && branch->child_count ? 0 : branch->parent);
		branch->is_unfolded = false;
		return true;
	case GO_RIGHT:
		go_to(pane, branch->is_unfolded && branch->child_count ? branch->first_child : 0);
		branch->is_unfolded = true;
		return true;
	case DO_UNFOLD_CHILDREN:
	case DO_UNFOLD_ALL:
		branch->is_unfolded = true;
		fold_below(pane, true, request == DO_UNFOLD_ALL);
		return true;
	case DO_FOLD_CHILDREN:
	case DO_FOLD_ALL:
		fold_below(pane, false, request == DO_FOLD_ALL);
		return true;
	case GO_NEXT_SIBLING:
	case GO_PREVIOUS_SIBLING:
	case GO_PARENT:
	case GO_SLOWEST_CHILD:
		go_to(pane, outline_relative(pane, pane->cursor, request));
		return true;
	case DO_SORT:
		((struct outline_pane *)pane)->is_in_call_order ^= true;
		pane_invalidate(pane);
		return true;
	default:
		return false;
	}
}
