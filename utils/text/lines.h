/* What `report --lines` and `report --by line` print. */
#pragma once

#include "analysis/annotation.h"
#include "analysis/hot_lines.h"
#include "text/listing.h"

void print_annotations(struct printer *printer, const struct line_profile *profile,
                       const annotation_list *annotations);
void print_hot_lines(struct printer *printer, const struct line_profile *profile,
                     const hot_line_list *lines);

/* The same for programs. `format` is CSV or JSON. */
void export_annotations(struct output *output, const struct line_profile *profile,
                        const annotation_list *annotations, enum listing_format format);
void export_hot_lines(struct output *output, const struct line_profile *profile,
                      const hot_line_list *lines, enum listing_format format);

/* The remarks say what is missing or estimated, one on each line. Make them after the printing. */
void remark_on_annotations(struct buffer *remarks, const struct line_profile *profile,
                           const annotation_list *annotations);
void remark_on_hot_lines(struct buffer *remarks, const struct line_profile *profile,
                         const hot_line_list *lines);
void remark_on_counts(struct buffer *remarks, struct view *view, const struct block_counts *counts);

/*
 * An annotation as text has a row for each line, and more rows for what a line inlines and for its
 * branches. These are for the TUI too.
 */
struct annotation_row {
	const struct annotation *annotation;
	const struct annotated_line *line;
	enum {
		ROW_OF_LINE,
		ROW_OF_GAP,
		ROW_OF_PART,
		ROW_OF_OTHER_PARTS,
		ROW_OF_BRANCH
	} kind;
	size_t index; /* of the part, or of the branch's first way */
	struct sampled_time spent;
};

typedef ARRAY(struct annotation_row) annotation_row_list;

/* Appends them. False when memory runs out. */
bool list_annotation_rows(annotation_row_list *rows, struct line_map *map,
                          const struct annotation *annotation);

/* These append printable text. The label is a line's number, or an instruction's address. */
void put_row_label(struct buffer *out, const struct annotation_row *row);
void put_row_text(struct buffer *out, struct line_map *map, const struct annotation_row *row);

/* "scale at shop.c:12: 5.000 ms in 5 samples, 12.5% of all". */
void put_annotation_title(struct buffer *out, const struct line_profile *profile,
                          const struct annotation *annotation);

static inline double percent_of(struct sampled_time part, struct sampled_time whole)
{
	return (double)part.time * 100 / (double)MAX(whole.time, 1);
}

static inline const char *module_name_of(const struct line_profile *profile,
                                         const struct source_function *function)
{
	const char *path = trace_modules(view_trace(profile->view))->items[function->module].path;

	return path ? file_name(path) : "";
}
