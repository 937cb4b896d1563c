/* The tracefile of lcov, for genhtml and its kin: the counts of functions, lines and branches. */
#include <inttypes.h>

#include "base/text.h"
#include "export/dump.h"
#include "read/merged/members.h"
#include "text/lines.h"

struct entered_function {
	const struct source_function *function;
	const char *symbol;
	uint64_t count;
};

struct lcov {
	struct buffer *out;
	struct line_counts counts;
	ARRAY(struct entered_function) functions; /* by file, line and symbol */
};

/* How many things of one kind a file has, and how many of them ran. */
struct tally {
	uint64_t found, hit;
};

static void add_to_tally(struct tally *tally, uint64_t count)
{
	tally->found++;
	tally->hit += count != 0;
}

static void put_tally(struct buffer *out, const char *key, struct tally tally)
{
	buffer_printf(out, "%sF:%" PRIu64 "\n%sH:%" PRIu64 "\n", key, tally.found, key, tally.hit);
}

static int by_definition(const void *left_function, const void *right_function)
{
	const struct entered_function *left = left_function, *right = right_function;
	const struct source_function *one = left->function, *other = right->function;

	return one->file != other->file   ? COMPARE(one->file->id, other->file->id)
	       : one->line != other->line ? COMPARE(one->line, other->line)
	                                  : strcmp(left->symbol, right->symbol);
}

/* Each unit has its own copy of a static function from a header, under the same name. */
static void merge_copies(struct lcov *lcov)
{
	struct entered_function *functions = lcov->functions.items;
	size_t kept = 0;

	ARRAY_SORT(&lcov->functions, by_definition);
	FOR_EACH(function, &lcov->functions) {
		if (kept && by_definition(&functions[kept - 1], function) == 0)
			functions[kept - 1].count += function->count;
		else
			functions[kept++] = *function;
	}
	lcov->functions.count = kept;
}

static bool list_functions(struct lcov *lcov, const struct trace *trace, struct line_map *map)
{
	FOR_EACH(counted, &lcov->counts.blocks.functions) {
		const struct trace_function *traced = trace_function(trace, counted->function);

		if (!has_own_code(trace, traced))
			continue;

		const struct position *entry = position_at(map, traced->module, traced->offset);
		if (!entry)
			return false;

		struct entered_function function = { outermost(entry)->function, traced->name,
			                             entry_count(trace, counted) };
		if (function.function->file && !ARRAY_PUSH(&lcov->functions, function))
			return false;
	}
	merge_copies(lcov);
	return true;
}

static void put_function(struct buffer *out, const char *key, uint64_t number, const char *symbol)
{
	buffer_printf(out, "%s:%" PRIu64 ",", key, number);
	put_printable(out, symbol, strlen(symbol));
	buffer_put_byte(out, '\n');
}

static void put_functions(struct lcov *lcov, const struct source_file *file)
{
	const struct entered_function *functions = lcov->functions.items;
	size_t first = PARTITION_POINT(item, &lcov->functions, item->function->file->id < file->id);
	size_t end = PARTITION_POINT(item, &lcov->functions, item->function->file->id <= file->id);
	struct tally tally = { 0 };

	for (size_t i = first; i < end; i++)
		put_function(lcov->out, "FN", functions[i].function->line, functions[i].symbol);
	for (size_t i = first; i < end; i++) {
		put_function(lcov->out, "FNDA", functions[i].count, functions[i].symbol);
		add_to_tally(&tally, functions[i].count);
	}
	put_tally(lcov->out, "FN", tally);
}

/* As in gcov's data, the ways of all branches in a line are numbered in one series. */
static void put_ways(struct lcov *lcov, const struct line_count *line, uint32_t copy,
                     struct tally *tally)
{
	for (size_t i = 0; i < line->way_count; i++) {
		uint64_t count = lcov->counts.ways.items[line->first_way + i].count;

		buffer_printf(lcov->out, "BRDA:%u,%u,%zu,", line->line, copy, i);
		buffer_printf(lcov->out, line->count || count ? "%" PRIu64 "\n" : "-\n", count);
		add_to_tally(tally, count);
	}
}

/* Takes the lines of one file, and returns their end. */
static size_t put_file(struct lcov *lcov, size_t next)
{
	const struct line_counts *counts = &lcov->counts;
	const struct source_file *file = counts->lines.items[next].file;
	const char *path = file->copy ? file->copy : file->path;
	AUTO_BUFFER struct buffer line_records = { 0 };
	struct tally lines = { 0 }, ways = { 0 };

	buffer_put_text(lcov->out, "TN:\nSF:");
	put_printable(lcov->out, path, strlen(path));
	buffer_put_byte(lcov->out, '\n');
	put_functions(lcov, file);
	while (next < counts->lines.count && counts->lines.items[next].file == file) {
		uint32_t number = counts->lines.items[next].line, copies = 0;
		uint64_t count = 0;

		FOR_EACH_COUNT(line, counts, file, number)
		{
			put_ways(lcov, line, copies++, &ways);
			count += line->count;
		}
		buffer_printf(&line_records, "DA:%u,%" PRIu64 "\n", number, count);
		add_to_tally(&lines, count);
		next += copies;
	}
	put_tally(lcov->out, "BR", ways);
	buffer_put(lcov->out, line_records.data, line_records.size);
	lcov->out->failed |= line_records.failed;
	put_tally(lcov->out, "L", lines);
	buffer_put_text(lcov->out, "end_of_record\n");
	return next;
}

/* genhtml shows whatever file has the path now, so it must not get one that has changed. */
static size_t put_files(struct lcov *lcov, struct output *output, struct line_map *map)
{
	size_t count = 0;

	for (size_t next = 0; next < lcov->counts.lines.count && output_continues(output);) {
		struct source_file *file = lcov->counts.lines.items[next].file;

		if (has_source_text(map, file) || file->state != SOURCE_CHANGED) {
			next = put_file(lcov, next);
			count++;
		} else {
			next++;
		}
	}
	return count;
}

static void note_gaps(struct buffer *notes, const struct lcov *lcov, struct view *view,
                      const struct line_map *map)
{
	const struct block_counts *blocks = &lcov->counts.blocks;

	for (uint32_t module = 0; module < trace_modules(view_trace(view))->count; module++)
		if (lacks_all_lines(map, module))
			put_missing_lines(notes, map, module);
	put_unread_sources(notes, map, SOURCE_CHANGED, NULL);
	put_unread_sources(notes, map, SOURCE_MISSING, NULL);
	if (blocks->left_alone.count)
		buffer_printf(notes, "functions that could not be counted are left out: %s%s\n",
		              view_name(view, blocks->left_alone.items->function),
		              blocks->left_alone.count > 1 ? " and more" : "");
	remark_on_counts(notes, view, blocks);
}

int dump_lcov(struct output *output, struct view *view, const struct dump_settings *settings,
              struct error *error)
{
	struct trace *trace = view_trace(view);
	struct lcov lcov = { .out = &output->text };

	if (check_one_trace(trace, "the lcov format", error) < 0)
		return -1;
	if (!trace_has_block_counts(trace))
		return fail(error, "%s has no counts of lines; record with --lines . to count all",
		            trace_path(trace));

	struct line_map *map = line_map_create(view, settings->source_directory);
	int status =
		map && count_lines(trace, map, &lcov.counts) && list_functions(&lcov, trace, map)
			? 0
			: fail_memory(error);
	if (status == 0) {
		size_t file_count = put_files(&lcov, output, map);
		const char *notes;

		note_gaps(settings->notes, &lcov, view, map);
		notes = buffer_text(settings->notes);
		notes = *notes ? notes : "no function was counted";
		if (!file_count)
			status = fail(error, "no line can be exported: %.*s",
			              (int)strcspn(notes, "\n"), notes);
	}
	free(lcov.functions.items);
	line_counts_free(&lcov.counts);
	line_map_free(map);
	return status;
}
