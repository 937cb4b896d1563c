#include "parts.h"

#include "text/timing.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/units.h"
#include "browser.h"
#include "text/value_text.h"

enum {
	BAR_CELLS = 5,
	ROOM_FOR_A_NAME = 20,
};

void draw_share(struct pen *pen, uint64_t part, uint64_t whole)
{
	static const char *const eighths[] = { " ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█" };
	double share = (double)part / (double)MAX(whole, 1);
	enum style style = share >= 0.25    ? STYLE_HOT
	                   : share >= 0.05  ? STYLE_WARM
	                   : share >= 0.005 ? STYLE_PLAIN
	                                    : STYLE_FAINT;
	int length = (int)(MIN(share, 1) * BAR_CELLS * 8 + 0.5);
	bool is_selected = pen->is_selected;

	pen_printf(pen, style, " %5.1f%% ", 100 * share);
	pen->is_selected = false; /* in reverse video, the bar would show the remaining share */
	for (int cell = 0; cell < BAR_CELLS; cell++, length -= 8)
		pen_put(pen, style,
		        glyph(eighths[MIN(MAX(length, 0), 8)], length >= 4 ? "#" : " "));
	pen->is_selected = is_selected;
}

void draw_duration(struct pen *pen, uint64_t time)
{
	AUTO_BUFFER struct buffer text = { 0 };

	put_short_duration(&text, time);
	pen_printf(pen, time ? STYLE_PLAIN : STYLE_FAINT, " %*s", DURATION_WIDTH,
	           buffer_text(&text));
}

void draw_count(struct pen *pen, uint64_t count, int width)
{
	AUTO_BUFFER struct buffer text = { 0 };

	put_grouped(&text, count);
	if (text.size <= (size_t)width)
		pen_printf(pen, STYLE_PLAIN, " %*s", width, buffer_text(&text));
	else
		pen_printf(pen, STYLE_PLAIN, " %*" PRIu64, width, count);
}

void draw_title(struct pen *pen, const char *title, int width, bool is_sort_key)
{
	int length = (int)strlen(title);

	pen_fill(pen, STYLE_PLAIN, pen->x + width - MIN(length, width));
	pen_put(pen, STYLE_KEY, is_sort_key ? glyph("↓", "*") : " ");
	for (; *title; title++)
		pen_printf(pen, is_sort_key ? STYLE_KEY : STYLE_BOLD, "%c", toupper(*title));
}

void begin_names(const struct pane *pane, struct pen *pen)
{
	pen_put(pen, STYLE_PLAIN, "  ");
	pen->skip = pane->pan;
}

enum style function_style(const struct browser *browser, uint32_t function)
{
	enum function_kind kind = view_function(browser->view, function)->kind;

	if (kind_has(kind, TRAIT_OFF_CPU | TRAIT_INSTANT))
		return STYLE_FAINT;
	return kind == KIND_LIBRARY_CALL || kind == KIND_SYSTEM_CALL ? STYLE_LIBRARY : STYLE_PLAIN;
}

void draw_function(struct pane *pane, struct pen *pen, uint32_t function)
{
	struct browser *browser = pane->browser;
	AUTO_BUFFER struct buffer source = { 0 };

	draw_searchable(browser, pen, function_style(browser, function),
	                browser_name(browser, function));
	if (browser->options->shows_sources &&
	    put_source(&source, view_function(browser->view, function)))
		pen_printf(pen, STYLE_FAINT, " [%s]", buffer_text(&source));
}

struct indentation indentation_for(struct pane *pane, const struct pen *pen,
                                   uint32_t selected_level, uint32_t level)
{
	uint32_t room = (uint32_t)MAX((pen->end - pen->x - ROOM_FOR_A_NAME) / 2, 4);
	uint32_t *first = &pane->hidden_levels;

	/* Scroll by half of the room at a time, so that the picture seldom jumps. */
	if (selected_level < *first + (*first > 0) || selected_level >= *first + room)
		*first = selected_level < room ? 0 : selected_level - room / 2;
	return (struct indentation){ *first, MIN(level - MIN(level, *first), room),
		                     level > *first + room || (*first && level <= *first) };
}

void draw_fold_mark(struct pen *pen, struct indentation shown, uint32_t depth, bool has_children,
                    bool is_folded)
{
	if (has_children)
		pen_put(pen, is_folded ? STYLE_KEY : STYLE_FAINT,
		        is_folded ? glyph("▸ ", "+ ") : glyph("▾ ", "- "));
	else
		pen_put(pen, STYLE_PLAIN, "  ");
	if (shown.is_cut)
		pen_printf(pen, STYLE_FAINT, "[%u] ", depth);
}

void draw_timing(struct pen *pen, enum timing timing)
{
	if (timing != TIMING_MEASURED)
		pen_printf(pen, STYLE_FAINT, "  %s", timing_name(timing));
}
