/*
 * One HTML file with pictures of the call tree. The page, whose sources are in page/, is the same
 * for every trace, and is followed by its data as JSON: see page/data.js.
 */
#include "analysis/trace_facts.h"
#include "analysis/weighed_view.h"
#include "export/page/json.h"
#include "export/page/measure.h"
#include "text/heap_report.h"

enum {
	MAX_PATHS = 120000,
	MAX_HEAP_PATHS = 30000, /* for each of its figures */
};

/* page.mk builds the file PAGE_TEMPLATE. */
__asm__(".pushsection .rodata\n"
        "page_template: .incbin \"" PAGE_TEMPLATE "\"\n"
        ".byte 0\n"
        ".popsection");
extern const char page_template[] __attribute__((visibility("hidden")));

static void put_trace(struct buffer *out, const struct trace *trace)
{
	const char *const facts[][2] = {
		{ "directory", trace_path(trace) },
		{ "program", traced_program(trace) },
		{ "command", trace_info(trace, "cmdline") },
		{ "date", trace_info(trace, "recorded on") },
	};

	buffer_put_byte(out, '{');
	for (size_t i = 0; i < COUNT_OF(facts); i++) {
		buffer_printf(out, "\"%s\":", facts[i][0]);
		put_page_item(out, facts[i][1]);
	}
	close_page_list(out, "},");
}

struct page {
	struct output *output;
	const struct dump_settings *settings;
	struct view *views[SIDES];
	unsigned side_count;
	unsigned measure_count, first_measure; /* those written, and the one to open on */
};

/* The first measure's members are those of the data itself. */
static int put_next_measure(struct page *page, const struct measure *measure, struct error *error)
{
	struct buffer *out = &page->output->text;
	const bool is_first = !page->measure_count;

	if (trace_weight(view_trace(measure->views[0])) == page->settings->weight)
		page->first_measure = page->measure_count;
	page->measure_count++;
	buffer_put_text(out, is_first ? "" : "\n{");

	int status = put_page_measure(page->output, measure, page->settings, error);
	if (is_first)
		buffer_put_text(out, "\"moreMeasures\":[");
	else
		close_page_list(out, "},");
	return status;
}

static int put_heap_figure(struct page *page, const struct heap_profile heaps[SIDES],
                           enum heap_figure figure, struct error *error)
{
	AUTO_BUFFER struct buffer remarks = { 0 };
	struct weighed_view weighed[SIDES] = { 0 };
	struct measure measure = { .origins = page->views,
		                   .remarks = &remarks,
		                   .most_paths = MAX_HEAP_PATHS };
	int status = 0;

	for (unsigned side = 0; status == 0 && side < page->side_count; side++) {
		status = weighed_view_open(&weighed[side], &heaps[side], figure, error);
		measure.views[side] = weighed[side].view;
		remark_on_heap(&remarks, &heaps[side]);
	}
	if (status == 0)
		status = put_next_measure(page, &measure, error);
	for (unsigned side = 0; side < SIDES; side++)
		weighed_view_close(&weighed[side]);
	return status;
}

static int put_heap(struct page *page, struct error *error)
{
	struct heap_profile heaps[SIDES] = { 0 };
	int status = 0;

	for (unsigned side = 0; status == 0 && side < page->side_count; side++)
		status = heap_profile_read(page->views[side], &heaps[side], error);
	for (int figure = 0; status == 0 && figure < HEAP_FIGURES; figure++)
		status = put_heap_figure(page, heaps, figure, error);
	for (unsigned side = 0; side < SIDES; side++)
		heap_profile_free(&heaps[side]);
	return status;
}

static int put_measures(struct page *page, struct error *error)
{
	AUTO_BUFFER struct buffer remarks = { 0 };
	const struct measure time = {
		{ page->views[0], page->views[1] }, page->views, &remarks, MAX_PATHS
	};
	bool has_heap = true, has_calls = false;

	for (unsigned side = 0; side < page->side_count; side++) {
		has_heap &= trace_has_heap(view_trace(page->views[side]));
		has_calls |= trace_counts(view_trace(page->views[side])).all > 0;
	}
	if ((has_calls || !has_heap) && put_next_measure(page, &time, error) < 0)
		return -1;
	return has_heap ? put_heap(page, error) : 0;
}

int dump_page(struct output *output, struct view *view, const struct dump_settings *settings,
              struct error *error)
{
	struct page page = {
		output, settings, { view, settings->other }, .side_count = settings->other ? 2 : 1
	};
	struct buffer *out = &output->text;

	if (settings->weight && settings->other &&
	    check_has_heap(view_trace(settings->other), error) < 0)
		return -1;
	buffer_put_text(out, page_template);
	buffer_put_text(out, "<script id=\"data\" type=\"application/json\">{");
	if (put_measures(&page, error) < 0)
		return -1;
	close_page_list(out, "],\n");
	buffer_printf(out, "\"firstMeasure\":%u,\"traces\":[", page.first_measure);
	for (unsigned side = 0; side < page.side_count; side++)
		put_trace(out, view_trace(page.views[side]));
	close_page_list(out, "]}</script>\n");
	return 0;
}
