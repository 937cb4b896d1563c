/* What `tracery report --lines` prints: a function's source, with the time of each line. */
#include "base/units.h"
#include "editor.h"
#include "parts.h"
#include "read/merged/members.h"
#include "text/lines.h"
#include "views.h"

enum {
	COUNT_WIDTH = 14,
	LABEL_WIDTH = 6,
	DEEPEST_INLINING = 64,
};

struct source_pane {
	struct pane pane;
	annotation_list annotations;
	annotation_row_list rows;
	struct sampled_time spent;
	bool has_counts;

	/* The inlined functions that the user has stepped into, and the rows that led there. */
	struct step {
		const struct source_function *function;
		row_id origin;
	} steps[DEEPEST_INLINING];
	size_t step_count;
};

static struct source_pane *source_of(struct pane *pane)
{
	return (struct source_pane *)pane;
}

static struct line_profile *profile_of(const struct pane *pane)
{
	return pane->job->answer;
}

static const struct annotation_row *row_at(struct pane *pane, row_id row)
{
	return &source_of(pane)->rows.items[row];
}

static int read_profile(struct view *view, uint32_t subject, void *answer, struct error *error)
{
	(void)subject;
	if (check_one_trace(view_trace(view), "the source view", error) < 0)
		return -1;
	return line_profile_read(answer, view, NULL, error);
}

static void release_profile(void *answer)
{
	line_profile_free(answer);
}

static int open_source(struct pane *pane, struct error *error)
{
	static const struct job_kind kind = { sizeof(struct line_profile), read_profile,
		                              release_profile };

	(void)error;
	pane_load(pane, &kind, pane->subject);
	buffer_printf(&pane->title, "lines of %s", browser_name(pane->browser, pane->subject));
	return 0;
}

static void close_source(struct pane *pane)
{
	annotations_free(&source_of(pane)->annotations);
	free(source_of(pane)->rows.items);
}

static const char *shown_name(const struct source_pane *source)
{
	return source->step_count ? source->steps[source->step_count - 1].function->name
	                          : browser_name(source->pane.browser, source->pane.subject);
}

static bool is_shown(const void *context, const char *symbol, uint32_t module)
{
	const struct source_pane *source = context;
	AUTO_BUFFER struct buffer name = { 0 };

	(void)module;
	put_function_name(&name, symbol, view_settings(source->pane.browser->view)->demangling);
	return equals(buffer_text(&name), shown_name(source));
}

static void go_to_hottest(struct pane *pane)
{
	row_id hottest = 0;

	for (row_id row = 0; row < pane->row_count; row++)
		if (row_at(pane, row)->spent.time > row_at(pane, hottest)->spent.time)
			hottest = row;
	if (pane->row_count)
		pane_go_to(pane, hottest);
}

/* The first remark is the one that matters most. */
static void tell_what_is_missing(struct source_pane *source)
{
	AUTO_BUFFER struct buffer remarks = { 0 };

	remark_on_annotations(&remarks, profile_of(&source->pane), &source->annotations);

	const char *text = buffer_text(&remarks);
	browser_say(source->pane.browser, "%.*s", (int)strcspn(text, "\n"), text);
}

static bool make_rows(struct source_pane *source)
{
	struct pane *pane = &source->pane;
	struct line_profile *profile = profile_of(pane);

	annotations_free(&source->annotations);
	source->annotations = (annotation_list){ 0 };
	source->rows.count = 0;
	source->spent = (struct sampled_time){ 0 };
	source->has_counts = false;

	bool is_fine = annotate_functions(profile, (struct function_choice){ is_shown, source },
	                                  &source->annotations);
	FOR_EACH(annotation, &source->annotations) {
		is_fine = is_fine && list_annotation_rows(&source->rows, profile->map, annotation);
		add_sampled_time(&source->spent, annotation->spent);
		source->has_counts |= annotation->has_counts;
	}
	pane->row_count = source->rows.count;
	pane->cursor = pane->title.size = 0;
	pane->has_rows = pane->row_count > 0;
	buffer_printf(&pane->title, "lines of %s", shown_name(source));
	if (is_fine)
		tell_what_is_missing(source);
	go_to_hottest(pane);
	return is_fine;
}

/* The steps point into the answer before this one. */
static bool refresh(struct pane *pane)
{
	source_of(pane)->step_count = 0;
	line_map_look_in(profile_of(pane)->map, pane->browser->options->dump.source_directory);
	return make_rows(source_of(pane));
}

static void draw_heading(struct pane *pane, struct pen *pen)
{
	draw_title(pen, "Share      ", SHARE_WIDTH, false);
	draw_title(pen, "Time", DURATION_WIDTH, false);
	if (source_of(pane)->has_counts)
		draw_title(pen, "Count", COUNT_WIDTH, false);
	draw_title(pen, "Line", LABEL_WIDTH, false);
	pen_put(pen, STYLE_BOLD, "  SOURCE");
}

static void put_text(struct pane *pane, row_id row, struct buffer *out)
{
	put_row_text(out, profile_of(pane)->map, row_at(pane, row));
}

static void draw_row(struct pane *pane, row_id id, struct pen *pen)
{
	const struct source_pane *source = source_of(pane);
	const struct annotation_row *row = row_at(pane, id);
	bool is_line = row->kind == ROW_OF_LINE;
	AUTO_BUFFER struct buffer text = { 0 };

	if (row->spent.samples) {
		draw_share(pen, row->spent.time, source->spent.time);
		draw_duration(pen, row->spent.time);
	} else {
		pen_fill(pen, STYLE_PLAIN, pen->x + 1 + SHARE_WIDTH + 1 + DURATION_WIDTH);
	}
	if (is_line && row->line->is_counted)
		draw_count(pen, row->line->count, COUNT_WIDTH);
	else if (source->has_counts)
		pen_fill(pen, STYLE_PLAIN, pen->x + 1 + COUNT_WIDTH);
	put_row_label(&text, row);
	pen_printf(pen, STYLE_FAINT, " %*s", LABEL_WIDTH, buffer_text(&text));
	begin_names(pane, pen);
	text.size = 0;
	put_text(pane, id, &text);
	draw_searchable(pane->browser, pen, is_line ? STYLE_PLAIN : STYLE_LIBRARY,
	                buffer_text(&text));
}

static void describe(struct pane *pane, struct buffer *out)
{
	put_annotation_title(out, profile_of(pane), row_at(pane, pane->cursor)->annotation);
}

static uint32_t function_at(struct pane *pane, row_id row)
{
	(void)row;
	return pane->subject;
}

static void go_to_next_sampled(struct pane *pane, enum direction direction)
{
	for (row_id row = pane->cursor; pane_step(pane, &row, direction, false);) {
		if (row_at(pane, row)->kind == ROW_OF_LINE && row_at(pane, row)->spent.samples) {
			pane_go_to(pane, row);
			return;
		}
	}
}

static void step_in(struct source_pane *source, const struct annotation_row *row)
{
	struct pane *pane = &source->pane;

	if (!row->line->part_count || source->step_count == DEEPEST_INLINING) {
		browser_say(pane->browser, "This line has no samples in inlined code");
		return;
	}

	size_t part = row->kind == ROW_OF_PART ? row->index : row->line->first_part;
	source->steps[source->step_count++] =
		(struct step){ row->annotation->parts.items[part].callee, pane->cursor };
	make_rows(source);
}

static void step_out(struct source_pane *source)
{
	row_id origin = source->steps[--source->step_count].origin;

	if (make_rows(source) && origin < source->pane.row_count)
		pane_go_to(&source->pane, origin);
}

static void edit_line(struct pane *pane, const struct annotated_line *line)
{
	struct trace_function place = { .source = line->file->copy ? line->file->copy
		                                                   : line->file->path,
		                        .line = line->line };
	struct error error;

	if (edit_source(&place, &error) < 0)
		browser_say(pane->browser, "%s", error.text);
}

static bool handle(struct pane *pane, enum key_request request)
{
	const struct annotation_row *row = row_at(pane, pane->cursor);

	if (request == DO_CHOOSE)
		step_in(source_of(pane), row);
	else if ((request == DO_ESCAPE || request == GO_BACK) && source_of(pane)->step_count)
		step_out(source_of(pane));
	else if (request == GO_NEXT_SIBLING || request == GO_PREVIOUS_SIBLING)
		go_to_next_sampled(pane, request == GO_NEXT_SIBLING ? FORWARD : BACKWARD);
	else if (request == GO_SLOWEST_CHILD)
		go_to_hottest(pane);
	else if (request == SHOW_SOURCE && row->line->file)
		edit_line(pane, row->line);
	else
		return false;
	return true;
}

const struct pane_kind source_view = {
	.size = sizeof(struct source_pane),
	.hints = "Esc back|n next sampled|l hottest|Enter into inlined|O editor|q quit|/ search",
	.open = open_source,
	.draw_row = draw_row,
	.when_empty = "The trace has no samples or counts in this function's own code.",
	.close = close_source,
	.refresh = refresh,
	.draw_heading = draw_heading,
	.describe = describe,
	.function_at = function_at,
	.put_text = put_text,
	.handle = handle,
};
