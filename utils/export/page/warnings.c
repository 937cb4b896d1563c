#include "export/page/warnings.h"

#include "export/page/json.h"
#include "text/report_remarks.h"

static void put_loss(void *out, const char *sentence)
{
	put_page_item(out, sentence);
}

void remark_on_times(struct buffer *remarks, const struct report *report)
{
	struct view *const *views = report->totals.views;

	remark_on_both_estimates(remarks, views, NULL);
	remark_on_report(remarks, report);
	if (report_is_diff(report)) {
		remark_on_unlike_switches(remarks, views);
		remark_on_unlike_timing(remarks, views);
	}
}

void put_page_warnings(struct buffer *out, struct view *const views[2], struct buffer *remarks)
{
	const struct view *view = views[SIDE_BASE];

	buffer_put_text(out, "\"warnings\":[");
	for (size_t side = 0; side < 2 && views[side]; side++)
		trace_report_losses(view_trace(views[side]), put_loss, out);
	if (view_traits(view).is_filtered || view_has_range(view) || view_settings(view)->tid_count)
		put_page_item(out, "this page was made with filters, and so may show only a part "
		                   "of the trace");
	put_page_remarks(out, remarks);
	close_page_list(out, "],");
}
