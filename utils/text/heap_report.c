#include "text/heap_report.h"

#include <inttypes.h>

#include "analysis/heap_rows.h"
#include "text/difference.h"
#include "text/json.h"
#include "text/weight_text.h"

enum {
	COLUMN_WIDTH = 11,
	CALLER_INDENT = 2 * (COLUMN_WIDTH + 2) + 4,

	/* In the overview, and where the user has asked for one figure. */
	FEW_FUNCTIONS = 20,
	FEW_PATHS = 3,
	MANY_PATHS = 20,
	FEW_FRAMES = 6,
};

struct heap_report {
	struct printer *printer;
	struct buffer *out;
	struct heap_report_settings settings;
	struct heap_profile profiles[2];
	bool is_comparison, is_overview;
	struct heap_rows rows;
};

static void put_count(struct buffer *out, uint64_t count, const char *noun)
{
	put_grouped(out, count);
	buffer_printf(out, " %s%s", noun, count == 1 ? "" : "s");
}

static bool is_since_attach(const struct heap_profile *profile)
{
	return equals(trace_info(view_trace(profile->view), HEAP_FACT), HEAP_SINCE_ATTACH);
}

void put_heap_summary(struct buffer *out, const struct heap_profile *profile)
{
	const uint64_t *figures = profile->sums.figures;
	const uint64_t first = trace_times(view_trace(profile->view)).first;

	put_count(out, figures[HEAP_ALLOCATIONS], "allocation");
	buffer_put_text(out, " of ");
	put_weight(out, &heap_weights[HEAP_BYTES], figures[HEAP_BYTES]);
	buffer_put_text(out, "; ");
	put_weight(out, &heap_weights[HEAP_BYTES], figures[HEAP_PEAK]);
	buffer_put_text(out, " at the peak, after ");
	put_short_duration(out, profile->peak_time - MIN(first, profile->peak_time));
	buffer_put_text(out, "; ");
	put_weight(out, &heap_weights[HEAP_BYTES], figures[HEAP_LEAKED]);
	buffer_put_text(out, " in ");
	put_count(out, profile->sums.leaked_blocks, "block");
	buffer_put_text(out, " never freed");
}

void remark_on_heap(struct buffer *remarks, const struct heap_profile *profile)
{
	const struct trace *trace = view_trace(profile->view);

	if (profile->missed_count) {
		buffer_put_text(remarks, "allocations or releases are missing in ");
		put_count(remarks, profile->missed_count, "place");
		buffer_put_text(remarks, ", so counts are too low, and a leak may be none\n");
	}
	if (is_since_attach(profile))
		buffer_put_text(remarks,
		                "only blocks allocated since the attach count, and those "
		                "never freed were still in use when the recording ended\n");
	if (profile->peak_bytes != profile->sums.figures[HEAP_PEAK]) {
		buffer_put_text(remarks, "with what the filters leave out, the peak was ");
		put_weight(remarks, &heap_weights[HEAP_BYTES], profile->peak_bytes);
		buffer_put_byte(remarks, '\n');
	}
	if (!profile->peak_bytes && !view_has_range(profile->view) && !is_since_attach(profile) &&
	    trace_storage(trace).is_complete)
		buffer_put_text(remarks,
		                "no allocation was seen; an allocator is found by the names "
		                "of its functions, so a static program needs its symbols\n");
}

static uint64_t figure_of(const struct heap_row *row, size_t side, enum heap_figure figure)
{
	return row->sums[side].figures[figure];
}

/* Whether the row has some of the figure; or in a comparison, a different amount. */
static bool has_figure(const struct heap_row *row, enum heap_figure figure)
{
	return figure_of(row, 0, figure) != figure_of(row, 1, figure);
}

static bool is_shown(const struct heap_report *report, const struct heap_row *row)
{
	for (enum heap_figure figure = 0; figure < HEAP_FIGURES; figure++)
		if (has_figure(row, figure) &&
		    (!report->settings.has_figure || figure == report->settings.figure))
			return true;
	return false;
}

static void print_amounts(const struct heap_report *report, enum heap_figure unit,
                          const uint64_t amounts[2])
{
	buffer_put_text(report->out, "  ");
	if (report->is_comparison)
		print_weight_difference(report->printer, &heap_weights[unit], COLUMN_WIDTH,
		                        amounts);
	else
		print_weight(report->printer, &heap_weights[unit], COLUMN_WIDTH, amounts[0]);
}

static void print_cell(const struct heap_report *report, const struct heap_row *row,
                       enum heap_figure figure)
{
	print_amounts(report, figure,
	              (uint64_t[]){ figure_of(row, 0, figure), figure_of(row, 1, figure) });
}

static void print_rest(const struct heap_report *report, size_t count, const char *noun,
                       const char *advice)
{
	if (!count)
		return;
	buffer_put_text(report->out, "  [");
	put_count(report->out, count, noun);
	buffer_printf(report->out, "; %s]\n", advice);
}

static void print_functions(const struct heap_report *report)
{
	const size_t most = report->is_overview ? FEW_FUNCTIONS : SIZE_MAX;
	size_t count = 0;

	buffer_put_text(report->out,
	                "\n  Allocations        Bytes      At peak       Leaked    Temporary  "
	                "Function\n");
	for (int figure = 0; figure < HEAP_FIGURES; figure++)
		buffer_put_text(report->out, "  ===========");
	buffer_put_text(report->out, "  ====================\n");
	FOR_EACH(row, &report->rows.of_functions) {
		if (!is_shown(report, row) || count++ >= most ||
		    !output_continues(&report->printer->output))
			continue;
		for (enum heap_figure figure = 0; figure < HEAP_FIGURES; figure++)
			print_cell(report, row, figure);
		buffer_put_text(report->out, "  ");
		print_text(report->printer, row->name);
		buffer_put_byte(report->out, '\n');
	}
	print_rest(report, count - MIN(count, most), "more function", "--heap=bytes lists all");
}

static uint32_t parent_of(const struct heap_report *report, uint32_t path)
{
	return report->rows.paths.steps.items[path].parent;
}

static void print_site(const struct heap_report *report, uint32_t path)
{
	const char *site = report->rows.paths.steps.items[path].site;

	if (!site)
		return;
	buffer_put_text(report->out, " (");
	print_text(report->printer, site);
	buffer_put_byte(report->out, ')');
}

static void print_caller(const struct heap_report *report, uint32_t path)
{
	buffer_printf(report->out, "%*sfrom ", CALLER_INDENT, "");
	print_text(report->printer, heap_step_name(&report->rows, path));
	print_site(report, path);
	buffer_put_byte(report->out, '\n');
}

/* The function, the outermost wrapper that it has called, and then its callers. */
static void print_path(const struct heap_report *report, const struct heap_row *row,
                       enum heap_figure figure)
{
	const uint64_t blocks[] = { row->sums[0].leaked_blocks, row->sums[1].leaked_blocks };
	uint32_t wrapper = 0, caller = parent_of(report, row->own_path), left = 0;

	print_cell(report, row, figure);
	if (figure == HEAP_LEAKED)
		print_amounts(report, HEAP_ALLOCATIONS, blocks);
	else
		print_cell(report, row,
		           heap_weights[figure].is_bytes ? HEAP_ALLOCATIONS : HEAP_BYTES);
	buffer_put_text(report->out, "  ");
	print_colored(report->printer, COLOR_BOLD, row->name, strlen(row->name));
	print_site(report, row->own_path);
	for (uint32_t path = row->path; path != row->own_path; path = parent_of(report, path))
		wrapper = path;
	if (wrapper) {
		buffer_put_text(report->out, ", through ");
		print_text(report->printer, heap_step_name(&report->rows, wrapper));
	}
	buffer_put_byte(report->out, '\n');
	for (int shown = 1; caller && (shown < FEW_FRAMES || !report->is_overview); shown++) {
		print_caller(report, caller);
		caller = parent_of(report, caller);
	}
	for (; caller; caller = parent_of(report, caller))
		left++;
	if (left)
		buffer_printf(report->out, "%*sfrom %u more\n", CALLER_INDENT, "", left);
}

static void print_paths(struct heap_report *report, enum heap_figure figure)
{
	const size_t most = report->is_overview ? FEW_PATHS : MANY_PATHS;
	AUTO_BUFFER struct buffer advice = { 0 };
	size_t count = 0;

	heap_rows_sort(&report->rows.of_paths, figure, report->is_comparison);
	FOR_EACH(row, &report->rows.of_paths) {
		if (!has_figure(row, figure))
			continue;
		if (!count)
			buffer_printf(report->out, "\n# %s, by call path\n  %11s  %11s\n",
			              heap_weights[figure].title,
			              heap_weights[figure].is_bytes ? "Bytes" : "Count",
			              figure == HEAP_LEAKED           ? "Blocks"
			              : heap_weights[figure].is_bytes ? "Allocations"
			                                              : "Bytes");
		if (count++ < most)
			print_path(report, row, figure);
	}
	buffer_printf(&advice,
	              report->is_overview ? "--heap=%s lists more" : "'graph --heap=%s' shows all",
	              heap_weights[figure].name);
	print_rest(report, count - MIN(count, most), "more path", buffer_text(&advice));
}

static void print_as_text(struct heap_report *report)
{
	static const enum heap_figure overview[] = { HEAP_LEAKED, HEAP_PEAK, HEAP_ALLOCATIONS };
	struct view *const views[] = { report->profiles[0].view, report->profiles[1].view };

	if (report->is_comparison)
		print_diff_title(report->printer, views, false);
	for (size_t side = 0; side <= report->is_comparison; side++) {
		buffer_printf(report->out, report->is_comparison ? "# [%zu] " : "# ", side);
		put_heap_summary(report->out, &report->profiles[side]);
		buffer_put_byte(report->out, '\n');
	}
	print_functions(report);
	if (!report->is_overview)
		print_paths(report, report->settings.figure);
	for (size_t i = 0; report->is_overview && i < COUNT_OF(overview); i++)
		print_paths(report, overview[i]);
}

/* In a comparison each figure is the other trace's less this one's. */
static void put_figures(const struct heap_report *report, const struct heap_sums sums[2])
{
	const bool is_json = report->settings.format == LISTING_JSON;

	for (int i = 0; i <= HEAP_FIGURES; i++) {
		const uint64_t base = i < HEAP_FIGURES ? sums[0].figures[i] : sums[0].leaked_blocks,
			       other = i < HEAP_FIGURES ? sums[1].figures[i]
		                                        : sums[1].leaked_blocks;

		buffer_put_text(report->out, !i ? "" : is_json ? ", " : ",");
		if (is_json)
			buffer_printf(report->out, "\"%s\": ",
			              i < HEAP_FIGURES ? heap_weights[i].name : "leaked_blocks");
		put_signed(report->out, (int64_t)(report->is_comparison ? other - base : base));
	}
}

static void print_as_csv(const struct heap_report *report)
{
	for (int figure = 0; figure < HEAP_FIGURES; figure++)
		buffer_printf(report->out, "%s,", heap_weights[figure].name);
	buffer_put_text(report->out, "leaked_blocks,function\n");
	FOR_EACH(row, &report->rows.of_functions) {
		if (!is_shown(report, row) || !output_continues(&report->printer->output))
			continue;
		put_figures(report, row->sums);
		buffer_put_byte(report->out, ',');
		put_csv_cell(report->out, row->name);
		buffer_put_byte(report->out, '\n');
	}
}

/* Outermost first. */
static void put_json_path(const struct heap_report *report, uint32_t path)
{
	ARRAY(uint32_t) steps = { 0 };

	for (; path; path = parent_of(report, path))
		report->out->failed |= !ARRAY_PUSH(&steps, path);
	buffer_put_text(report->out, ", \"path\": [");
	for (size_t level = steps.count; level-- > 0;) {
		put_json_text(report->out, heap_step_name(&report->rows, steps.items[level]));
		buffer_put_text(report->out, level ? ", " : "");
	}
	buffer_put_byte(report->out, ']');
	free(steps.items);
}

static void put_json_rows(const struct heap_report *report, const char *key,
                          const heap_row_list *rows)
{
	struct buffer *out = report->out;
	size_t count = 0;

	buffer_printf(out, ",\n\"%s\": [", key);
	FOR_EACH(row, rows) {
		if (!is_shown(report, row) || !output_continues(&report->printer->output))
			continue;
		buffer_put_text(out, count++ ? ",\n {\"function\": " : "\n {\"function\": ");
		put_json_text(out, row->name);
		buffer_put_text(out, ", ");
		put_figures(report, row->sums);
		if (report->rows.paths.steps.items[row->own_path].site) {
			buffer_put_text(out, ", \"site\": ");
			put_json_text(out, report->rows.paths.steps.items[row->own_path].site);
		}
		if (row->path)
			put_json_path(report, row->path);
		buffer_put_byte(out, '}');
	}
	buffer_put_text(out, "\n]");
}

static void print_as_json(struct heap_report *report)
{
	heap_rows_sort(&report->rows.of_paths, report->settings.figure, report->is_comparison);
	buffer_put_text(report->out, "{\"total\": {");
	put_figures(report,
	            (struct heap_sums[]){ report->profiles[0].sums, report->profiles[1].sums });
	buffer_printf(report->out, "},\n\"is_complete\": %s",
	              report->profiles[0].missed_count || report->profiles[1].missed_count
	                      ? "false"
	                      : "true");
	put_json_rows(report, "functions", &report->rows.of_functions);
	put_json_rows(report, "paths", &report->rows.of_paths);
	buffer_put_text(report->out, "}\n");
}

int print_heap_report(struct printer *printer, struct view *const views[2],
                      const struct heap_report_settings *settings, struct buffer *remarks,
                      struct error *error)
{
	struct heap_report report = { printer, &printer->output.text, *settings,
		                      .is_comparison = views[1] != NULL,
		                      .is_overview = !settings->has_figure };
	const size_t count = 1 + report.is_comparison;
	int status = 0;

	for (size_t side = 0; status == 0 && side < count; side++)
		status = heap_profile_read(views[side], &report.profiles[side], error);
	if (status == 0 && !heap_rows_make(&report.rows, report.profiles, count))
		status = fail_memory(error);
	if (status == 0) {
		heap_rows_sort(&report.rows.of_functions, settings->figure, report.is_comparison);
		if (settings->format == LISTING_JSON)
			print_as_json(&report);
		else if (settings->format == LISTING_CSV)
			print_as_csv(&report);
		else
			print_as_text(&report);
	}
	heap_rows_free(&report.rows);
	for (size_t side = 0; side < count; side++) {
		if (status == 0)
			remark_on_heap(remarks, &report.profiles[side]);
		heap_profile_free(&report.profiles[side]);
	}
	return status;
}
