#include "search.h"

#include <ctype.h>
#include <limits.h>
#include <wchar.h>

#include "browser.h"

enum {
	IS_MISS = 1,
	IS_HIT,
};

static void forget_verdicts(struct search *search)
{
	free(search->verdicts);
	search->verdicts = NULL;
	search->minds_case = false;
	for (size_t i = 0; i < search->text.size; i++)
		search->minds_case |= isupper(search->text.data[i]) != 0;
}

void search_end(struct search *search)
{
	buffer_free(&search->text);
	free(search->verdicts);
	*search = (struct search){ 0 };
}

void search_begin(struct search *search)
{
	search_end(search);
	search->is_being_typed = true;
}

static const char *find_in(struct search *search, const char *text)
{
	if (!search->text.size)
		return NULL;
	return (search->minds_case ? strstr : strcasestr)(text, buffer_text(&search->text));
}

bool search_finds_function(struct browser *browser, uint32_t function)
{
	struct search *search = &browser->search;

	if (!function || !search->text.size ||
	    (!search->verdicts &&
	     !(search->verdicts = calloc(trace_functions(view_trace(browser->view))->count, 1))))
		return false;
	if (!search->verdicts[function])
		search->verdicts[function] =
			find_in(search, browser_name(browser, function)) ? IS_HIT : IS_MISS;
	return search->verdicts[function] == IS_HIT;
}

static bool finds_row(struct pane *pane, row_id row, struct buffer *text)
{
	const struct pane_kind *kind = pane->kind;

	if (kind->function_at && search_finds_function(pane->browser, kind->function_at(pane, row)))
		return true;
	text->size = 0;
	if (kind->put_text)
		kind->put_text(pane, row, text);
	return text->size && find_in(&pane->browser->search, buffer_text(text));
}

static void find_row(struct pane *pane, enum direction direction, bool may_stay)
{
	struct browser *browser = pane->browser;
	AUTO_BUFFER struct buffer text = { 0 };
	row_id row = pane->cursor;
	bool has_gone_round = false;

	if (pane->has_rows && may_stay && finds_row(pane, row, &text))
		return;
	while (pane->has_rows) {
		if (browser_is_interrupted(browser))
			return;
		if (!pane_step(pane, &row, direction, true)) {
			if (browser_is_interrupted(browser))
				return;
			if (has_gone_round || !pane_edge(pane, &row, direction, true))
				break;
			has_gone_round = true;
		}
		if (pane->kind->skip_misses)
			pane->kind->skip_misses(pane, &row, direction);
		if (finds_row(pane, row, &text)) {
			if (has_gone_round)
				browser_say(browser, "The search went on from the %s",
				            direction == FORWARD ? "top" : "bottom");
			pane_go_to(pane, row);
			return;
		}
		if (row == pane->cursor)
			break;
	}
	browser_say(browser, "Not found: %s", buffer_text(&browser->search.text));
}

void search_next(struct pane *pane, enum direction direction)
{
	if (pane->browser->search.text.size)
		find_row(pane, direction, false);
	else
		browser_say(pane->browser, "Press / to search first");
}

void search_take_key(struct pane *pane, uint32_t key)
{
	struct search *search = &pane->browser->search;
	struct buffer *text = &search->text;
	char bytes[MB_LEN_MAX];

	if (key == PRESS_ESCAPE ||
	    (!text->size && (key == PRESS_ENTER || key == PRESS_BACKSPACE))) {
		search_end(search);
	} else if (key == PRESS_ENTER) {
		search->is_being_typed = false;
		find_row(pane, FORWARD, true);
	} else if (key == PRESS_BACKSPACE) {
		while (--text->size && (text->data[text->size] & 0xc0) == 0x80)
			continue;
	} else if (key == CONTROL('U')) {
		text->size = 0;
	} else if (key < PRESS_UP && wcwidth((wchar_t)key) >= 0) {
		size_t size = wcrtomb(bytes, (wchar_t)key, &(mbstate_t){ 0 });

		buffer_put(text, bytes, size <= sizeof(bytes) ? size : 0);
	}
	forget_verdicts(search);
}

void draw_searchable(struct browser *browser, struct pen *pen, enum style style, const char *text)
{
	size_t length = browser->search.text.size;

	for (const char *match; pen->x < pen->end && (match = find_in(&browser->search, text));
	     text = match + length) {
		pen_printf(pen, style, "%.*s", (int)(match - text), text);
		pen_printf(pen, STYLE_MATCH, "%.*s", (int)length, match);
	}
	pen_put(pen, style, text);
}
