#include "heap.h"

#include "base/text.h"
#include "questions.h"
#include "text/heap_report.h"

bool records_only_heap(const struct options *options, const struct filter *filter)
{
	const struct record_settings *record = &options->record;

	return options->wants_heap && !filter->triggers.count && !filter_is_selective(filter) &&
	       !options->wants_all_values && record->level == LEVEL_BY_USE && !record->budget &&
	       !record->plan.traces_nested_library_calls && !record->events.has_system_calls &&
	       !filter->events.count && !options->line_patterns.count;
}

bool shows_heap(const struct options *options, const struct view *view)
{
	struct trace *trace = view_trace(view);

	return options->wants_heap ||
	       (trace_has_heap(stored_trace(trace, 0)) && !trace_counts(trace).all);
}

static int check_options(const struct options *options, struct error *error)
{
	struct options others = *options;

	if (options->min_time)
		return fail(error, "--heap cannot be combined with -t; leave one out");
	/* Unlike the other questions, the heap takes these. */
	others.other_directory = others.report.sort_keys = NULL;
	others.fields = options->command == COMMAND_GRAPH ? NULL : options->fields;
	return check_question_options(&others, "--heap", error);
}

static enum heap_figure figure_of(const struct options *options)
{
	return options->heap_figure ? options->heap_figure - 1 : HEAP_BYTES;
}

const struct weight *chosen_weight(const struct options *options, const struct view *view)
{
	return shows_heap(options, view) ? &heap_weights[figure_of(options)] : NULL;
}

int report_on_heap(struct printer *printer, struct view *const views[2],
                   const struct options *options, struct buffer *remarks, struct error *error)
{
	const char *key = options->report.sort_keys;
	const int sorted = key ? position_in(HEAP_FIGURE_NAMES, key) : (int)figure_of(options);

	if (check_options(options, error) < 0)
		return -1;
	if (sorted < 0)
		return fail(error, "-s '%s': for the heap, choose one of " HEAP_FIGURE_NAMES, key);
	return print_heap_report(printer, views,
	                         &(struct heap_report_settings){ sorted,
	                                                         key || options->heap_figure,
	                                                         listing_format_of(options) },
	                         remarks, error);
}

int show_heap(struct printer *printer, struct view *view, const struct options *options,
              struct error *error)
{
	AUTO_BUFFER struct buffer remarks = { 0 };
	int status =
		report_on_heap(printer, (struct view *[]){ view, NULL }, options, &remarks, error);

	tell_each_line(&remarks);
	return status;
}

struct view *weigh_by_heap(struct reading *reading, const struct options *options,
                           struct buffer *remarks, struct error *error)
{
	if (check_options(options, error) < 0 ||
	    heap_profile_read(reading->view, &reading->heap, error) < 0 ||
	    weighed_view_open(&reading->weighed, &reading->heap, figure_of(options), error) < 0)
		return NULL;
	remark_on_heap(remarks, &reading->heap);
	return reading->weighed.view;
}

/* The timelines draw the heap beside the calls, and the page lets its reader choose. */
struct view *view_to_export(struct reading *reading, const struct dump_format *format,
                            const struct options *options, struct buffer *remarks,
                            struct error *error)
{
	static const char *const weighed[] = { "flame-graph", "callgrind", "pprof",
		                               "speedscope",  "graphviz",  "mermaid" };
	static const char *const with_heap[] = { "chrome", "perfetto", "html" };

	if (is_one_of(format->name, weighed, COUNT_OF(weighed)) &&
	    shows_heap(options, reading->view))
		return weigh_by_heap(reading, options, remarks, error);
	if (!options->wants_heap)
		return reading->view;
	if (!is_one_of(format->name, with_heap, COUNT_OF(with_heap))) {
		fail(error, "the %s format cannot show the heap; pprof, flame-graph and html can",
		     format->name);
		return NULL;
	}
	return check_has_heap(reading->trace, error) < 0 ? NULL : reading->view;
}
