#include "keys.h"

/* clang-format off */
const struct binding bindings[] = {
	{ "Views", { 'G' }, SHOW_GRAPH, "The call graph" },
	{ NULL, { 'R' }, SHOW_REPORT, "The report: totals by function" },
	{ NULL, { 'F' }, SHOW_FLAME, "The flame graph" },
	{ NULL, { 'T' }, SHOW_REPLAY, "The replay: a thread's calls in order of time" },
	{ NULL, { 't' }, SHOW_THREADS, "The threads, to pick one for the replay" },
	{ NULL, { 'S' }, SHOW_SESSIONS, "The sessions, to pick one for the graphs" },
	{ NULL, { 'I' }, SHOW_INFO, "What was recorded, and what is missing" },
	{ NULL, { 'h', '?' }, SHOW_HELP, "The keys" },
	{ NULL, { PRESS_BACKSPACE }, GO_BACK, "The view before" },
	{ NULL, { 'q' }, DO_QUIT, "Quit" },

	{ "The selected function", { 'g' }, SHOW_CALLERS, "Its callers and callees" },
	{ NULL, { 'r' }, SHOW_IN_REPORT, "Its row in the report" },
	{ NULL, { 'L' }, SHOW_SLOWEST, "Its slowest calls" },
	{ NULL, { 'H' }, SHOW_HISTOGRAM, "A histogram of its times" },
	{ NULL, { 'a' }, SHOW_LINES, "Its source, annotated with the time of each line" },
	{ NULL, { 'w' }, SHOW_WHY, "Why it was slow: of a call in the replay, or among the slowest" },
	{ NULL, { 'O' }, SHOW_SOURCE, "Its source, in $EDITOR" },

	{ "Moving", { PRESS_UP, 'k' }, GO_UP, "Up" },
	{ NULL, { PRESS_DOWN, 'j' }, GO_DOWN, "Down" },
	{ NULL, { PRESS_PAGE_UP }, GO_PAGE_UP, "A page up" },
	{ NULL, { PRESS_PAGE_DOWN }, GO_PAGE_DOWN, "A page down" },
	{ NULL, { PRESS_HOME }, GO_FIRST, "To the first row" },
	{ NULL, { PRESS_END }, GO_LAST, "To the last row" },
	{ NULL, { 'n' }, GO_NEXT_SIBLING, "To the next sibling" },
	{ NULL, { 'p' }, GO_PREVIOUS_SIBLING, "To the previous sibling" },
	{ NULL, { 'u' }, GO_PARENT, "To the parent" },
	{ NULL, { 'l' }, GO_SLOWEST_CHILD, "To the slowest child" },
	{ NULL, { 'z' }, DO_CENTRE, "Put the selected row in the middle" },
	{ NULL, { '[' }, DO_PAN_LEFT, "Scroll long names back" },
	{ NULL, { ']' }, DO_PAN_RIGHT, "Scroll long names on" },

	{ "Folding", { PRESS_ENTER }, DO_CHOOSE, "Fold or unfold; in a list, open the row; in the flame graph, zoom" },
	{ NULL, { ' ' }, DO_TOGGLE, "Fold or unfold; among the fields, show or hide one" },
	{ NULL, { PRESS_LEFT }, GO_LEFT, "Fold, or go to the parent; in the flame graph, go left" },
	{ NULL, { PRESS_RIGHT }, GO_RIGHT, "Unfold, or go to the first child; in the flame graph, go right" },
	{ NULL, { 'c' }, DO_FOLD_CHILDREN, "Fold the children" },
	{ NULL, { 'e' }, DO_UNFOLD_CHILDREN, "Unfold the children" },
	{ NULL, { 'C' }, DO_FOLD_ALL, "Fold all descendants" },
	{ NULL, { 'E' }, DO_UNFOLD_ALL, "Unfold all descendants" },

	{ "Searching", { '/' }, DO_SEARCH, "Search; case matters only if you type a capital" },
	{ NULL, { '>', 'N' }, GO_NEXT_MATCH, "To the next match" },
	{ NULL, { '<', 'P' }, GO_PREVIOUS_MATCH, "To the previous match" },
	{ NULL, { PRESS_ESCAPE }, DO_ESCAPE, "End the search, or else go back" },

	{ "Display", { 's' }, DO_SORT, "Sort the report by the next column, the graph by time or call order" },
	{ NULL, { 'f' }, SHOW_FIELDS, "Pick the fields of the graph or the report" },
	{ NULL, { 'v' }, DO_DEBUG, "Show the position and the time to draw, for debugging" },
	{ NULL, { CONTROL('L') }, DO_REPAINT, "Paint the screen again" },
	{ 0 },
};
/* clang-format on */

enum key_request request_for(uint32_t key)
{
	for (const struct binding *binding = bindings; key && binding->request; binding++)
		if (binding->keys[0] == key || binding->keys[1] == key)
			return binding->request;
	return DO_NOTHING;
}

void put_keys(struct buffer *out, const struct binding *binding)
{
	static const char *const names[] = { "Up",   "Down", "Left",  "Right", "PgUp",     "PgDn",
		                             "Home", "End",  "Enter", "Esc",   "Backspace" };

	for (size_t i = 0; i < COUNT_OF(binding->keys) && binding->keys[i]; i++) {
		uint32_t key = binding->keys[i];

		buffer_put_text(out, i ? " " : "");
		if (key >= PRESS_UP)
			buffer_put_text(out, names[key - PRESS_UP]);
		else if (key < ' ')
			buffer_printf(out, "Ctrl-%c", key + '@');
		else
			buffer_printf(out, key == ' ' ? "Space" : "%c", key);
	}
}
