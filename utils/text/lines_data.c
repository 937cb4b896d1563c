/* Lines for programs, as CSV or JSON. Times are in nanoseconds. */
#include <inttypes.h>

#include "base/units.h"
#include "text/json.h"
#include "text/lines.h"

/* Writes the fields of one record. In CSV a missing value is an empty cell, and in JSON no key. */
struct record {
	struct buffer *out;
	bool is_json, has_fields;
};

static bool begin_value(struct record *record, const char *key, bool is_known)
{
	if (!record->is_json)
		buffer_put_text(record->out, record->has_fields ? "," : "");
	else if (is_known)
		buffer_printf(record->out, "%s\"%s\": ", record->has_fields ? ", " : "{", key);
	record->has_fields |= is_known || !record->is_json;
	return is_known;
}

static void put_number(struct record *record, const char *key, bool is_known, uint64_t value)
{
	if (begin_value(record, key, is_known))
		put_decimal(record->out, value);
}

/* `text` may be NULL. */
static void put_string(struct record *record, const char *key, const char *text)
{
	AUTO_BUFFER struct buffer printable = { 0 };

	if (!begin_value(record, key, text != NULL) || !text)
		return;
	if (record->is_json) {
		put_json_text(record->out, text);
	} else {
		put_printable(&printable, text, strlen(text));
		put_csv_cell(record->out, buffer_text(&printable));
	}
}

static void put_spent(struct record *record, struct sampled_time spent)
{
	put_number(record, "time_ns", true, spent.time);
	put_number(record, "samples", true, spent.samples);
}

static void put_place(struct record *record, const struct source_file *file, uint32_t line)
{
	put_string(record, "file", file ? file->path : NULL);
	put_number(record, "line", file != NULL, line);
}

static void put_function(struct record *record, const struct line_profile *profile,
                         const struct source_function *function)
{
	put_string(record, "function", function->name);
	put_string(record, "module", module_name_of(profile, function));
}

/* `otherwise` may be NULL. */
static void put_source(struct record *record, struct line_map *map, struct source_file *file,
                       uint32_t line, const char *otherwise)
{
	AUTO_BUFFER struct buffer text = { 0 };
	bool has_text = has_source_text(map, file);

	if (has_text)
		put_source_line(&text, file, line);
	put_string(record, "text", has_text ? buffer_text(&text) : otherwise);
}

static void put_branches(struct buffer *out, const struct branch_way *ways, size_t count,
                         bool is_json)
{
	buffer_put_text(out, is_json ? "[[" : "");
	for (size_t i = 0; i < count; i++) {
		if (i && ways[i].offset == ways[i - 1].offset)
			buffer_put_text(out, is_json ? ", " : "/");
		else if (i)
			buffer_put_text(out, is_json ? "], [" : " ");
		put_decimal(out, ways[i].count);
	}
	buffer_put_text(out, is_json ? "]]" : "");
}

static void put_parts_as_json(struct buffer *out, const struct inlined_part *parts, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct record record = { out, .is_json = true };

		buffer_put_text(out, i ? ", " : "[");
		put_string(&record, "callee", parts[i].callee->name);
		put_string(&record, "function", parts[i].innermost->function->name);
		put_place(&record, parts[i].innermost->file, parts[i].innermost->line);
		put_spent(&record, parts[i].spent);
		buffer_put_byte(out, '}');
	}
	buffer_put_byte(out, ']');
}

static void put_callees_as_cell(struct buffer *out, const struct inlined_part *parts, size_t count)
{
	AUTO_BUFFER struct buffer names = { 0 };

	for (size_t i = 0; i < count; i++) {
		size_t first = 0;

		while (parts[first].callee != parts[i].callee)
			first++;
		if (first == i)
			buffer_printf(&names, "%s%s", i ? "; " : "", parts[i].callee->name);
	}
	put_csv_cell(out, buffer_text(&names));
}

static void put_annotated_line(struct record *record, struct line_map *map,
                               const struct annotation *annotation,
                               const struct annotated_line *line)
{
	put_place(record, line->file, line->line);
	put_number(record, "address", line->address, line->address);
	put_spent(record, line->spent);
	put_number(record, "count", line->is_counted, line->count);
	if (begin_value(record, "branches", line->way_count))
		put_branches(record->out, annotation->ways.items + line->first_way, line->way_count,
		             record->is_json);
	if (begin_value(record, "inlined", line->part_count))
		(record->is_json ? put_parts_as_json : put_callees_as_cell)(
			record->out, annotation->parts.items + line->first_part, line->part_count);
	put_source(record, map, line->file, line->line, line->instruction);
	buffer_put_byte(record->out, record->is_json ? '}' : '\n');
}

static void begin_json(struct buffer *out, const struct line_profile *profile, const char *key)
{
	struct record record = { out, .is_json = true };

	put_spent(&record, profile->all);
	begin_value(&record, key, true);
	buffer_put_byte(out, '[');
}

static void put_annotation(struct output *output, const struct line_profile *profile,
                           const struct annotation *annotation, bool is_json)
{
	const struct source_function *function = annotation->function;
	struct buffer *out = &output->text;

	if (is_json) {
		struct record record = { out, .is_json = true };

		put_function(&record, profile, function);
		put_place(&record, function->file, function->line);
		put_spent(&record, annotation->spent);
		buffer_put_text(out, ", \"lines\": [");
	}
	for (size_t i = 0; i < annotation->lines.count && output_continues(output); i++) {
		struct record record = { out, .is_json = is_json };

		if (is_json)
			buffer_put_text(out, i ? ",\n" : "\n");
		else
			put_function(&record, profile, function);
		put_annotated_line(&record, profile->map, annotation, &annotation->lines.items[i]);
	}
	buffer_put_text(out, is_json ? "\n]}" : "");
}

void export_annotations(struct output *output, const struct line_profile *profile,
                        const annotation_list *annotations, enum listing_format format)
{
	struct buffer *out = &output->text;
	bool is_json = format == LISTING_JSON;

	if (is_json)
		begin_json(out, profile, "functions");
	else
		buffer_put_text(out, "function,module,file,line,address,time_ns,samples,count,"
		                     "branches,inlined,text\n");
	for (size_t i = 0; i < annotations->count; i++) {
		buffer_put_text(out, !is_json ? "" : i ? ",\n" : "\n");
		put_annotation(output, profile, &annotations->items[i], is_json);
	}
	buffer_put_text(out, is_json ? "\n]}\n" : "");
}

void export_hot_lines(struct output *output, const struct line_profile *profile,
                      const hot_line_list *lines, enum listing_format format)
{
	struct buffer *out = &output->text;
	bool is_json = format == LISTING_JSON;

	if (is_json)
		begin_json(out, profile, "lines");
	else
		buffer_put_text(
			out, "function,module,file,line,time_ns,samples,count,inlined_in,text\n");
	for (size_t i = 0; i < lines->count && output_continues(output); i++) {
		const struct hot_line *line = &lines->items[i];
		struct record record = { out, .is_json = is_json };

		buffer_put_text(out, !is_json ? "" : i ? ",\n" : "\n");
		put_function(&record, profile, line->function);
		put_place(&record, line->file, line->line);
		put_spent(&record, line->spent);
		put_number(&record, "count", line->is_counted, line->count);
		put_string(&record, "inlined_in",
		           line->has_several_hosts        ? "(several)"
		           : line->host != line->function ? line->host->name
		                                          : NULL);
		put_source(&record, profile->map, line->file, line->line, NULL);
		buffer_put_byte(out, is_json ? '}' : '\n');
	}
	buffer_put_text(out, is_json ? "\n]}\n" : "");
}
