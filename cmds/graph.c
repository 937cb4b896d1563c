#include "text/graph.h"

#include "commands.h"
#include "comparing.h"
#include "text/coverage_remark.h"
#include "text/growth_remark.h"
#include "text/members.h"

static int check_growth(struct view *const views[2], const struct report_settings *settings,
                        struct buffer *remarks, struct error *error)
{
	struct paired_totals totals = { .views = { views[SIDE_BASE], views[SIDE_OTHER] } };
	int status = compare_totals(
		&totals, (struct analysis_request){ .compensates = settings->compensates }, true,
		error);

	if (status == 0)
		status = remark_on_growth(remarks, &totals, settings->growth_limit, error);
	free(totals.pairs.items);
	return status;
}

static int show_graph(struct printer *printer, struct view *const views[2],
                      const struct options *options, struct buffer *remarks, struct error *error)
{
	struct graph_settings settings = options->graph;

	settings.fields = options->fields;
	settings.function = options->words.count ? options->words.items[0] : NULL;
	settings.shows_sources = options->shows_sources;
	settings.compensates = options->report.compensates;
	settings.policy = options->report.policy;
	if (options->by_task && settings.shows_callers)
		return fail(error, "choose one of --task and --callers");
	remark_on_both_estimates(remarks, views, options->by_task ? NULL : ESTIMATE_FIELDS);
	if (options->by_task)
		return print_task_graph(printer, views[SIDE_BASE], &settings, error);
	if (print_graph(printer, views, &settings, error) < 0)
		return -1;
	remark_on_unlike_members(remarks, views);
	remark_on_untraced_callers(remarks, views[SIDE_BASE], settings.function);
	return options->report.has_growth_limit
	               ? check_growth(views, &options->report, remarks, error)
	               : 0;
}

int run_graph(const struct options *options, struct error *error)
{
	return read_and_compare(options, show_graph, error);
}
