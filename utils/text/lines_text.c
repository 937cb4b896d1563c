/* Lines for people. */
#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "text/lines.h"

enum {
	MOST_PARTS = 3, /* that are shown of one line */
	COUNT_WIDTH = 15,
	LABEL_WIDTH = 7,
	WIDEST_PLACE = 32,
	WIDEST_FUNCTION = 40,
};

static void put_place(struct buffer *out, const struct source_file *file, uint32_t line)
{
	put_printable(out, file->name, strlen(file->name));
	buffer_printf(out, ":%u", line);
}

static bool add_part_rows(annotation_row_list *rows, struct annotation_row row)
{
	const struct annotated_line *line = row.line;

	for (size_t i = 0; i < line->part_count; i++) {
		row.kind = i >= MOST_PARTS && line->part_count > MOST_PARTS + 1 ? ROW_OF_OTHER_PARTS
		                                                                : ROW_OF_PART;
		row.index = line->first_part + i;
		row.spent = row.annotation->parts.items[row.index].spent;
		if (i > MOST_PARTS)
			add_sampled_time(&ARRAY_LAST(rows).spent, row.spent);
		else if (!ARRAY_PUSH(rows, row))
			return false;
	}
	return true;
}

static bool add_branch_rows(annotation_row_list *rows, struct annotation_row row)
{
	const struct branch_way *ways = row.annotation->ways.items;
	size_t first = row.line->first_way;

	row.kind = ROW_OF_BRANCH;
	for (row.index = first; row.line->count && row.index < first + row.line->way_count;
	     row.index++)
		if ((row.index == first || ways[row.index].offset != ways[row.index - 1].offset) &&
		    !ARRAY_PUSH(rows, row))
			return false;
	return true;
}

bool list_annotation_rows(annotation_row_list *rows, struct line_map *map,
                          const struct annotation *annotation)
{
	FOR_EACH(line, &annotation->lines) {
		const struct annotated_line *last =
			line > annotation->lines.items ? line - 1 : NULL;
		const struct source_file *last_file =
			last ? last->file : annotation->function->file;
		struct annotation_row row = { annotation, line, .kind = ROW_OF_GAP };
		bool has_text = has_source_text(map, line->file);

		if (line->file && !has_text && !line->spent.samples && !line->is_counted)
			continue;
		if (has_text &&
		    (line->file != last_file || (last && line->line != last->line + 1)) &&
		    !ARRAY_PUSH(rows, row))
			return false;
		if (!ARRAY_PUSH(rows, (struct annotation_row){ annotation, line, ROW_OF_LINE, 0,
		                                               line->spent }) ||
		    !add_part_rows(rows, row) || !add_branch_rows(rows, row))
			return false;
	}
	return true;
}

void put_row_label(struct buffer *out, const struct annotation_row *row)
{
	if (row->kind == ROW_OF_LINE && row->line->file)
		put_decimal(out, row->line->line);
	else if (row->kind == ROW_OF_LINE && row->line->address)
		buffer_printf(out, "%" PRIx64, row->line->address);
}

static void put_part(struct buffer *out, const struct inlined_part *part)
{
	buffer_printf(out, "inlined %s", part->callee->name);
	if (part->innermost->function != part->callee)
		buffer_printf(out, ", in %s", part->innermost->function->name);
	if (part->innermost->file) {
		buffer_put_text(out, " at ");
		put_place(out, part->innermost->file, part->innermost->line);
	}
}

static void put_branch(struct buffer *out, const struct annotation_row *row)
{
	const struct branch_way *ways = row->annotation->ways.items, *first = &ways[row->index];

	buffer_put_text(out, first->kind == EDGE_CASE ? "jump table:" : "branch:");
	for (const struct branch_way *way = first;
	     way < ways + row->line->first_way + row->line->way_count &&
	     way->offset == first->offset;
	     way++) {
		buffer_put_text(out, way == first ? " " : "; ");
		put_grouped(out, way->count);
		buffer_put_text(out, way->kind == EDGE_NEXT    ? " not taken"
		                     : way->kind == EDGE_TAKEN ? " taken"
		                                               : "");
	}
}

static void put_line_text(struct buffer *out, struct line_map *map,
                          const struct annotated_line *line)
{
	if (has_source_text(map, line->file))
		put_source_line(out, line->file, line->line);
	else if (line->file)
		put_place(out, line->file, line->line);
	else if (line->instruction)
		buffer_put_text(out, line->instruction);
	else if (!line->address)
		buffer_put_text(out, "(code of no line)");
}

void put_row_text(struct buffer *out, struct line_map *map, const struct annotation_row *row)
{
	buffer_put_text(out, row->kind == ROW_OF_LINE || row->kind == ROW_OF_GAP ? "" : "  ^ ");
	switch (row->kind) {
	case ROW_OF_LINE:
		put_line_text(out, map, row->line);
		break;
	case ROW_OF_GAP:
		buffer_put_text(out, "... ");
		put_place(out, row->line->file, row->line->line);
		break;
	case ROW_OF_PART:
		put_part(out, &row->annotation->parts.items[row->index]);
		break;
	case ROW_OF_OTHER_PARTS:
		buffer_printf(out, "%zu more inlined lines", row->line->part_count - MOST_PARTS);
		break;
	case ROW_OF_BRANCH:
		put_branch(out, row);
		break;
	}
}

void put_annotation_title(struct buffer *out, const struct line_profile *profile,
                          const struct annotation *annotation)
{
	const struct source_function *function = annotation->function;
	const char *module = module_name_of(profile, function);

	buffer_printf(out, "%s %s ", function->name, function->file ? "at" : "in");
	if (function->file)
		put_place(out, function->file, function->line);
	else
		put_printable(out, module, strlen(module));
	buffer_put_text(out, ": ");
	if (!annotation->spent.samples) {
		buffer_put_text(out, "no samples");
		return;
	}
	put_short_duration(out, annotation->spent.time);
	buffer_put_text(out, " in ");
	put_grouped(out, annotation->spent.samples);
	buffer_printf(out, " sample%s, %.1f%% of all", annotation->spent.samples == 1 ? "" : "s",
	              percent_of(annotation->spent, profile->all));
}

static void print_share(struct printer *printer, struct sampled_time part,
                        struct sampled_time whole, bool is_detail)
{
	double percent = percent_of(part, whole);
	AUTO_BUFFER struct buffer cell = { 0 };

	if (part.samples)
		buffer_printf(&cell, "%.1f%%", percent);
	pad_left(&cell, 0, strlen("  100.0%"));
	print_colored(printer,
	              is_detail       ? COLOR_GRAY
	              : percent >= 10 ? COLOR_RED
	              : percent >= 2  ? COLOR_YELLOW
	                              : COLOR_NONE,
	              cell.data, cell.size);
	buffer_put_text(&printer->output.text, "  ");
	print_duration(printer, part.time);
}

static void put_count(struct buffer *out, bool is_counted, uint64_t count)
{
	buffer_put_text(out, "  ");

	size_t start = out->size;
	if (is_counted)
		put_grouped(out, count);
	pad_left(out, start, COUNT_WIDTH);
}

/* A negative width aligns the title to the left. The last column has no padding. */
struct heading {
	const char *title;
	int width;
};

static void put_headings(struct buffer *out, const struct heading *headings, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (headings[i].title)
			buffer_printf(out, "  %*s", i + 1 < count ? headings[i].width : 0,
			              headings[i].title);
	buffer_put_byte(out, '\n');
	for (size_t i = 0; i < count; i++) {
		if (headings[i].title) {
			buffer_put_text(out, "  ");
			buffer_fill(out, '=', (size_t)abs(headings[i].width));
		}
	}
	buffer_put_byte(out, '\n');
}

static void end_row(struct buffer *out)
{
	while (out->size && out->data[out->size - 1] == ' ')
		out->size--;
	buffer_put_byte(out, '\n');
}

static void print_row(struct printer *printer, struct line_map *map,
                      const struct annotation_row *row)
{
	struct buffer *out = &printer->output.text;
	bool is_detail = row->kind != ROW_OF_LINE;
	AUTO_BUFFER struct buffer text = { 0 };

	print_share(printer, row->spent, row->annotation->spent, is_detail);
	if (row->annotation->has_counts)
		put_count(out, !is_detail && row->line->is_counted, row->line->count);
	put_row_label(&text, row);
	pad_left(&text, 0, LABEL_WIDTH);
	buffer_printf(out, "  %s  ", buffer_text(&text));
	text.size = 0;
	put_row_text(&text, map, row);
	print_colored(printer, is_detail ? COLOR_GRAY : COLOR_NONE, text.data, text.size);
	end_row(out);
}

static void print_annotation(struct printer *printer, const struct line_profile *profile,
                             const struct annotation *annotation)
{
	const struct heading headings[] = {
		{ "Share", 6 },
		{ "Time", DURATION_WIDTH },
		{ annotation->has_counts ? "Count" : NULL, COUNT_WIDTH },
		{ annotation->is_of_instructions ? "Address" : "Line", LABEL_WIDTH },
		{ annotation->is_of_instructions ? "Instruction" : "Source", 20 },
	};
	struct buffer *out = &printer->output.text;
	AUTO_BUFFER struct buffer title = { 0 };
	annotation_row_list rows = { 0 };

	buffer_put_text(&title, "# ");
	put_annotation_title(&title, profile, annotation);
	print_colored(printer, COLOR_BOLD, title.data, title.size);
	buffer_put_byte(out, '\n');
	out->failed |= !list_annotation_rows(&rows, profile->map, annotation);
	if (rows.count)
		put_headings(out, headings, COUNT_OF(headings));
	for (size_t i = 0; i < rows.count && output_continues(&printer->output); i++)
		print_row(printer, profile->map, &rows.items[i]);
	free(rows.items);
}

void print_annotations(struct printer *printer, const struct line_profile *profile,
                       const annotation_list *annotations)
{
	for (size_t i = 0; i < annotations->count && output_continues(&printer->output); i++) {
		buffer_put_text(&printer->output.text, i ? "\n" : "");
		print_annotation(printer, profile, &annotations->items[i]);
	}
}

struct hot_cells {
	struct buffer place, function;
};

static void make_cells(struct hot_cells *cells, const struct line_profile *profile,
                       const struct hot_line *line)
{
	const char *module = module_name_of(profile, line->function);

	cells->place.size = cells->function.size = 0;
	if (line->file)
		put_place(&cells->place, line->file, line->line);
	else
		put_printable(&cells->place, module, strlen(module));
	buffer_put_text(&cells->function, line->function->name);
	if (line->host != line->function && !line->has_several_hosts)
		buffer_printf(&cells->function, " (in %s)", line->host->name);
	else if (line->host != line->function)
		buffer_put_text(&cells->function, " (inlined)");
}

static void print_cell(struct printer *printer, const struct buffer *cell, size_t width)
{
	buffer_put_text(&printer->output.text, "  ");
	print_colored(printer, COLOR_NONE, cell->data, cell->size);
	buffer_fill(&printer->output.text, ' ', width - MIN(cell->size, width));
}

static void print_unindented(struct printer *printer, struct line_map *map,
                             const struct hot_line *line)
{
	AUTO_BUFFER struct buffer source = { 0 };

	if (has_source_text(map, line->file))
		put_source_line(&source, line->file, line->line);

	const char *text = buffer_text(&source);
	buffer_put_text(&printer->output.text, "  ");
	print_text(printer, text + strspn(text, " "));
}

void print_hot_lines(struct printer *printer, const struct line_profile *profile,
                     const hot_line_list *lines)
{
	struct buffer *out = &printer->output.text;
	bool has_counts = profile->counts.lines.count;
	size_t place_width = strlen("Line"), function_width = strlen("Function");
	struct hot_cells cells = { 0 };

	FOR_EACH(line, lines) {
		make_cells(&cells, profile, line);
		place_width = MAX(place_width, MIN(cells.place.size, WIDEST_PLACE));
		function_width = MAX(function_width, MIN(cells.function.size, WIDEST_FUNCTION));
	}

	const struct heading headings[] = {
		{ "Share", 6 },
		{ "Time", DURATION_WIDTH },
		{ has_counts ? "Count" : NULL, COUNT_WIDTH },
		{ "Line", -(int)place_width },
		{ "Function", -(int)function_width },
		{ "Source", 20 },
	};
	put_headings(out, headings, COUNT_OF(headings));
	for (size_t i = 0; i < lines->count && output_continues(&printer->output); i++) {
		const struct hot_line *line = &lines->items[i];

		make_cells(&cells, profile, line);
		print_share(printer, line->spent, profile->all, false);
		if (has_counts)
			put_count(out, line->is_counted, line->count);
		print_cell(printer, &cells.place, place_width);
		print_cell(printer, &cells.function, function_width);
		print_unindented(printer, profile->map, line);
		end_row(out);
	}
	buffer_free(&cells.place);
	buffer_free(&cells.function);
}
