/*
 * One HTML file with pictures of the call tree. The page, whose sources are in page/, is the same
 * for every trace, and is followed by its data as JSON: see page/data.js.
 */
#include "analysis/trace_facts.h"
#include "export/page/json.h"
#include "export/page/measure.h"

enum {
	MAX_PATHS = 120000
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

int dump_page(struct output *output, struct view *view, const struct dump_settings *settings,
              struct error *error)
{
	const struct measure time = { { view, settings->other }, MAX_PATHS };
	struct buffer *out = &output->text;

	buffer_put_text(out, page_template);
	buffer_put_text(out, "<script id=\"data\" type=\"application/json\">{");
	if (put_page_measure(output, &time, settings, error) < 0)
		return -1;
	buffer_put_text(out, "\"moreMeasures\":[],\"firstMeasure\":0,\"traces\":[");
	for (unsigned side = 0; side < SIDES && time.views[side]; side++)
		put_trace(out, view_trace(time.views[side]));
	close_page_list(out, "]}</script>\n");
	return 0;
}
