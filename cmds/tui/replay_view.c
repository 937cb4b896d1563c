/* One thread's calls in order of time, each on one row with its values and its duration. */
#include <inttypes.h>

#include "analysis/call_tree.h"
#include "analysis/trace_facts.h"
#include "base/units.h"
#include "call_log.h"
#include "parts.h"
#include "text/call_text.h"
#include "text/pseudo_call.h"
#include "text/value_text.h"
#include "views.h"

enum {
	MAX_KNOWN_STEPS = 4096,

	TIME_WIDTH = 14,
};

/*
 * A fold covers the calls at a range of depths within one call, so that no call needs a flag of its
 * own.
 */
struct fold {
	row_id from, to;
	uint32_t least_depth, most_depth;
	bool is_folded;
};

struct replay {
	struct pane pane;
	struct call_log log;
	uint32_t task;
	ARRAY(struct fold) folds; /* a later one overrides */
	/*
	 * Cached steps back and forth, plus 1, so that a screen of folded calls is not read again.
	 */
	struct map steps[2];
	struct event wanted; /* the exit of a call to go to, if its function is not 0 */
};

static void forget_steps(struct replay *replay)
{
	map_free(&replay->steps[0]);
	map_free(&replay->steps[1]);
}

static bool is_folded(const struct replay *replay, row_id row, uint32_t depth)
{
	for (size_t i = replay->folds.count; i-- > 0;) {
		const struct fold *fold = &replay->folds.items[i];

		if (row >= fold->from && row <= fold->to && depth >= fold->least_depth &&
		    depth <= fold->most_depth)
			return fold->is_folded;
	}
	return false;
}

/* The levels are relative to the call's own depth. */
static void fold(struct replay *replay, row_id row, uint32_t first_level, uint32_t last_level,
                 bool folds)
{
	uint32_t depth = call_log_get(&replay->log, row).entry.depth;
	row_id after = row;

	if (!call_log_skip_callees(&replay->log, &after))
		after = UINT64_MAX;
	if (!replay->pane.browser->is_interrupted &&
	    ARRAY_PUSH(&replay->folds, (struct fold){ row, after - 1, depth + first_level,
	                                              depth + last_level, folds }))
		forget_steps(replay);
}

/*
 * Returns the row itself if no fold hides it. The result may be a stand-in for a row of an earlier
 * page.
 */
static row_id outermost_fold_around(struct replay *replay, row_id row)
{
	for (row_id above = row; replay->folds.count && call_log_up(&replay->log, &above);)
		if (is_folded(replay, above, call_log_peek(&replay->log, above).entry.depth))
			row = above;
	return row;
}

static bool edge(struct pane *pane, row_id *row, enum direction direction, bool into_folds)
{
	struct replay *replay = (struct replay *)pane;

	if (!call_log_edge(&replay->log, row, direction))
		return false;
	if (!into_folds)
		*row = call_log_entry_of(&replay->log, outermost_fold_around(replay, *row));
	return true;
}

static bool step(struct pane *pane, row_id *row, enum direction direction, bool into_folds)
{
	struct replay *replay = (struct replay *)pane;
	struct call_log *log = &replay->log;
	row_id from = *row, known;

	if (into_folds)
		return call_log_step(log, row, direction);
	if ((known = map_get(&replay->steps[direction == FORWARD], from))) {
		*row = known - 1;
		return true;
	}
	if (direction == FORWARD && is_folded(replay, from, call_log_peek(log, from).entry.depth)
	            ? !call_log_skip_callees(log, row)
	            : !call_log_step(log, row, direction))
		return false;
	if (direction == BACKWARD)
		*row = call_log_entry_of(log, outermost_fold_around(replay, *row));
	if (replay->steps[0].count == MAX_KNOWN_STEPS)
		forget_steps(replay);
	map_set(&replay->steps[direction == FORWARD], from, *row + 1);
	map_set(&replay->steps[direction != FORWARD], *row, from + 1);
	return true;
}

static void reveal(struct pane *pane, row_id row)
{
	struct replay *replay = (struct replay *)pane;

	for (row_id above = row; replay->folds.count && call_log_up(&replay->log, &above);) {
		struct event entry = call_log_peek(&replay->log, above).entry;

		if (is_folded(replay, above, entry.depth))
			fold(replay, call_log_entry_of(&replay->log, above), 0, 0, false);
	}
}

static bool handle(struct pane *pane, enum key_request request)
{
	struct replay *replay = (struct replay *)pane;
	struct call_log *log = &replay->log;
	struct logged_call call = call_log_get(log, pane->cursor);
	bool is_closed = call.has_callees && is_folded(replay, pane->cursor, call.entry.depth),
	     moves = false;
	row_id row = pane->cursor;

	switch (request) {
	case GO_LEFT:
	case GO_RIGHT:
		if (!call.has_callees || is_closed == (request == GO_LEFT)) {
			moves = (request == GO_LEFT ? call_log_to_parent
			                            : call_log_to_first_child)(log, &row);
			break;
		}
		__attribute__((fallthrough));
	case DO_CHOOSE:
	case DO_TOGGLE:
		if (call.has_callees)
			fold(replay, row, 0, 0, !is_closed);
		break;
	case DO_FOLD_CHILDREN:
	case DO_FOLD_ALL:
		fold(replay, row, 1, request == DO_FOLD_ALL ? MAX_DEPTH : 1, true);
		break;
	case DO_UNFOLD_CHILDREN:
	case DO_UNFOLD_ALL:
		fold(replay, row, 0, request == DO_UNFOLD_ALL ? MAX_DEPTH : 1, false);
		break;
	case GO_NEXT_SIBLING:
	case GO_PREVIOUS_SIBLING:
		moves = call_log_to_sibling(log, &row,
		                            request == GO_NEXT_SIBLING ? FORWARD : BACKWARD);
		break;
	case GO_PARENT:
	case GO_SLOWEST_CHILD:
		moves = (request == GO_PARENT ? call_log_to_parent
		                              : call_log_to_slowest_child)(log, &row);
		break;
	case SHOW_WHY:
		why_show(pane->browser, &call.exit);
		break;
	default:
		return false;
	}
	if (moves)
		pane_go_to(pane, row);
	return true;
}

static void draw_heading(struct pane *pane, struct pen *pen)
{
	const struct call_page *whole = pane->job ? pane->job->answer : NULL;

	draw_title(pen, "Seconds in", TIME_WIDTH, false);
	draw_title(pen, "Duration", DURATION_WIDTH, false);
	pen_put(pen, STYLE_BOLD, "  CALL");
	if (whole && whole->is_cut)
		pen_printf(pen, STYLE_PROBLEM, "  only the first %d million; give -r for others",
		           MAX_PAGED_CALLS / 1000000);
}

static void draw_values(struct pane *pane, struct pen *pen, const struct event *event,
                        const char *lead, const char *tail)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (event->values)
		put_event_values(&text, view_trace(pane->browser->view), event);
	if (!text.size && !*tail)
		return;
	pen_put(pen, STYLE_FAINT, lead);
	draw_searchable(pane->browser, pen, STYLE_VALUE, buffer_text(&text));
	pen_put(pen, STYLE_FAINT, tail);
}

static void draw_call(struct pane *pane, struct pen *pen, const struct logged_call *call)
{
	struct view *view = pane->browser->view;
	const struct event *entry = &call->entry, *exit = &call->exit;
	const char *remark = exit->flags & EVENT_SUSPENDED ? "suspended"
	                     : pane->job                   ? call_remark(view, exit)
	                                                   : ending_remark(exit);
	AUTO_BUFFER struct buffer text = { 0 };

	if (is_pseudo_call(view_function(view, entry->function))) {
		put_pseudo_call(&text, view_names(view), entry, true);
		draw_searchable(pane->browser, pen, STYLE_FAINT, buffer_text(&text));
		return;
	}
	draw_function(pane, pen, entry->function);
	/* A full C++ name brings its own parentheses. */
	if (entry->values || !strchr(browser_name(pane->browser, entry->function), '('))
		draw_values(pane, pen, entry, "(", ")");
	draw_values(pane, pen, exit, " = ", "");
	if (entry->stack && !entry->depth)
		pen_printf(pen, STYLE_WARM, "  on stack %u", entry->stack);
	if (entry->flags & EVENT_REOPENED)
		pen_put(pen, STYLE_WARM, "  continued");
	if (*remark)
		pen_printf(pen, STYLE_WARM, "  %s", remark);
	if (exit->flags & CALL_TIMING)
		draw_timing(pen, timing_of(exit));
}

static void draw_row(struct pane *pane, row_id row, struct pen *pen)
{
	struct replay *replay = (struct replay *)pane;
	const struct trace *trace = view_trace(pane->browser->view);
	uint32_t selected_depth = call_log_get(&replay->log, pane->cursor).entry.depth;
	struct logged_call call = call_log_get(&replay->log, row);
	const struct event *entry = &call.entry;
	AUTO_BUFFER struct buffer time = { 0 };

	put_timestamp(&time, time_into(trace, entry->time));
	pen_printf(pen, STYLE_FAINT, " %*s", TIME_WIDTH, buffer_text(&time));
	if (entry->kind == EVENT_GAP || (!call.exit.total && !is_untimed_call(&call.exit)) ||
	    (call.exit.flags & EVENT_SUSPENDED))
		pen_fill(pen, STYLE_PLAIN, pen->x + 1 + DURATION_WIDTH);
	else
		draw_duration(pen, call.exit.total);
	begin_names(pane, pen);

	struct indentation shown = indentation_for(pane, pen, selected_depth, entry->depth);
	for (uint32_t level = 0; level < shown.count; level++)
		pen_put(pen, STYLE_FAINT, glyph("│ ", "| "));
	draw_fold_mark(pen, shown, entry->depth, call.has_callees,
	               is_folded(replay, row, entry->depth));
	if (entry->kind != EVENT_GAP)
		draw_call(pane, pen, &call);
	else
		pen_printf(pen, STYLE_PROBLEM,
		           entry->total ? "%" PRIu64 " records are missing here"
		                        : "records are missing here",
		           entry->total);
}

static uint32_t function_at(struct pane *pane, row_id row)
{
	return call_log_peek(&((struct replay *)pane)->log, row).entry.function;
}

static void put_text(struct pane *pane, row_id row, struct buffer *out)
{
	struct call_log *log = &((struct replay *)pane)->log;
	struct view *view = pane->browser->view;
	struct logged_call call = call_log_peek_whole(log, row);

	if (call.entry.values || call.exit.values)
		put_call(out, view, &call.entry, &call.exit);
}

static void skip_misses(struct pane *pane, row_id *row, enum direction direction)
{
	call_log_skip_others(&((struct replay *)pane)->log, row, direction, pane->cursor,
	                     search_finds_function);
}

/*
 * Reads the whole thread, because under -t or -C a chunk alone does not say which of its calls are
 * shown.
 */
static int read_whole(struct view *view, uint32_t task, void *answer, struct error *error)
{
	struct chunk_range span = view_span_of(view, task);
	const struct chunk *chunks = view_task(view, task)->chunks.items;
	uint64_t size = 0;

	for (uint32_t chunk = span.first_chunk; chunk < span.end_chunk; chunk++)
		size += chunks[chunk].header.size;
	progress_begin(view_settings(view)->progress, size);
	return !span.end_chunk || call_page_read(answer, view, span,
	                                         (struct page_limits){ 0, UINT64_MAX, true,
	                                                               MAX_PAGED_CALLS })
	               ? 0
	               : fail_memory(error);
}

static void release_whole(void *answer)
{
	call_page_free(answer);
}

static void go_to_wanted(struct replay *replay)
{
	struct pane *pane = &replay->pane;
	row_id row;

	if (!replay->wanted.function || !call_log_find(&replay->log, &replay->wanted, &row))
		return;
	pane->cursor = pane->has_rows ? pane->cursor : row;
	pane->cursor_y = pane->has_rows ? pane->cursor_y : pane_height() / 3;
	pane->has_rows = true;
	pane_go_to(pane, row);
	replay->wanted.function = 0;
}

/* The page of a whole thread begins with the rows of its preview, so the cursor may stay. */
static bool refresh(struct pane *pane)
{
	struct replay *replay = (struct replay *)pane;

	call_log_close(&replay->log);
	forget_steps(replay);
	replay->folds.count = 0;
	call_log_open(&replay->log, pane->browser, replay->task,
	              pane->job ? pane->job->answer : NULL);
	pane->has_rows =
		pane->has_rows && pane->job && pane->cursor < replay->log.whole->calls.count;
	go_to_wanted(replay);
	return true;
}

static void choose_task(struct replay *replay, uint32_t task)
{
	static const struct job_kind kind = { sizeof(struct call_page), read_whole, release_whole };
	struct pane *pane = &replay->pane;
	const struct view *view = pane->browser->view;
	const struct task_record *record = &view_task(view, task)->record;

	replay->task = task;
	pane->has_rows = false;
	pane->title.size = 0;
	buffer_printf(&pane->title, "thread %d %s", record->tid, record->name);
	if (view_traits(view).decides_on_entry)
		refresh(pane);
	else
		pane_load(pane, &kind, task);
}

/* The task of the session's first call, if the call tree has been read. */
static uint32_t first_task(const struct browser *browser)
{
	const struct call_tree *tree = browser->tree.answer;

	if (tree)
		FOR_EACH_BRANCH(image, tree, NO_NODE)
			if (browser_shows_session(browser, tree->nodes.items[image].function))
				return tree->nodes.items[image].task;
	return view_traits(browser->view).first_task < trace_tasks(view_trace(browser->view))->count
	               ? view_traits(browser->view).first_task
	               : 0;
}

static int open_replay(struct pane *pane, struct error *error)
{
	if (!trace_tasks(view_trace(pane->browser->view))->count)
		return fail(error, "The trace has no thread");
	choose_task((struct replay *)pane, first_task(pane->browser));
	return 0;
}

static void close_replay(struct pane *pane)
{
	struct replay *replay = (struct replay *)pane;

	call_log_close(&replay->log);
	forget_steps(replay);
	free(replay->folds.items);
}

void replay_show(struct browser *browser, uint32_t task, const struct event *exit)
{
	struct replay *replay = (struct replay *)browser_show(browser, VIEW_REPLAY);

	if (!replay)
		return;
	replay->wanted = exit ? *exit : (struct event){ 0 };
	if (task != replay->task)
		choose_task(replay, task);
	else if (replay->pane.has_rows)
		go_to_wanted(replay);
}

const struct pane_kind replay_view = {
	.size = sizeof(struct replay),
	.hints = "Enter fold|c fold children|l slowest child|u parent|t threads|q quit|/ search|n "
		 "next sibling|Esc back",
	.open = open_replay,
	.draw_row = draw_row,
	.when_empty = "This thread has no calls to show; t picks another.",
	.close = close_replay,
	.refresh = refresh,
	.draw_heading = draw_heading,
	.edge = edge,
	.step = step,
	.reveal = reveal,
	.function_at = function_at,
	.put_text = put_text,
	.skip_misses = skip_misses,
	.handle = handle,
};
