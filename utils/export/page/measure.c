#include "export/page/measure.h"

#include <inttypes.h>

#include "analysis/trace_facts.h"
#include "export/page/json.h"
#include "export/page/lines.h"
#include "export/page/parts.h"
#include "export/page/profile.h"
#include "export/page/warnings.h"

enum {
	MIN_PATHS = 100, /* the smallest share that a part gets */
	MAX_LISTED_PARTS = 2048,
};

struct writer {
	struct output *output;
	struct view *const *views;
	unsigned side_count;
	size_t most_paths;
	bool has_estimates;
	struct frames frames;
};

static void put_entries(const struct writer *writer, const char *key, const entry_list *entries)
{
	struct buffer *out = &writer->output->text;

	buffer_printf(out, ",\n\"%s\":[", key);
	FOR_EACH(entry, entries) {
		output_continues(writer->output);
		buffer_printf(out, "%u,%u,", entry->parent, entry->frame);
		for (const struct cost *cost = entry->costs;
		     cost < entry->costs + writer->side_count; cost++)
			buffer_printf(out, "%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",",
			              cost->calls, cost->total, cost->self, cost->off_cpu);
	}
	close_page_list(out, "]");
}

static void put_estimates(const struct writer *writer, const char *key, const entry_list *entries)
{
	struct buffer *out = &writer->output->text;

	if (!writer->has_estimates)
		return;
	buffer_printf(out, ",\n\"%s\":[", key);
	FOR_EACH(entry, entries) {
		output_continues(writer->output);
		for (unsigned side = 0; side < writer->side_count; side++)
			buffer_printf(out, "%" PRIu64 ",%" PRIu64 ",",
			              entry->costs[side].total_estimates,
			              entry->costs[side].self_estimates);
	}
	close_page_list(out, "]");
}

/* Limits both views to the part, unless that is NULL. */
static int read_part(struct writer *writer, struct profile *profile, const struct part *part,
                     size_t most, struct error *error)
{
	struct view *views[SIDES] = { 0 };
	struct view_settings settings[SIDES] = { 0 };

	for (unsigned side = 0; side < SIDES; side++) {
		if (!writer->views[side] || (part && !part->tids[side].count))
			continue;
		views[side] = writer->views[side];
		settings[side] = *view_settings(views[side]);
		if (part)
			view_set_threads(views[side], part->tids[side].items,
			                 part->tids[side].count);
	}

	int status = profile_read(profile, &writer->frames, views, most, error);
	for (unsigned side = 0; part && side < SIDES; side++)
		if (views[side])
			view_set_threads(views[side], settings[side].tids,
			                 settings[side].tid_count);
	return status;
}

/* `part` is NULL for the profile of the whole. */
static int put_profile(struct writer *writer, const struct part *part, size_t most,
                       struct error *error)
{
	struct buffer *out = &writer->output->text;
	struct profile profile = { 0 };
	int status = read_part(writer, &profile, part, most, error);

	if (status == 0 && !profile_prune(&profile, most, part ? most : MAX_FUNCTIONS))
		status = fail_memory(error);
	if (status == 0 && (!part || profile.rows.count)) {
		buffer_printf(out,
		              "\n{\"omittedPaths\":%zu,\"longestOmitted\":%" PRIu64
		              ",\"omittedRows\":%zu,\"tid\":%d,\"name\":",
		              profile.omitted_paths, profile.longest_omitted, profile.omitted_rows,
		              part ? part->tid : 0);
		put_page_string(out, part ? part->name : "");
		if (profile.folded_below[0] || profile.folded_below[1])
			buffer_put_text(out, ",\"omitsMore\":true");
		put_entries(writer, "paths", &profile.paths);
		put_entries(writer, "rows", &profile.rows);
		put_estimates(writer, "pathEstimates", &profile.paths);
		put_estimates(writer, "rowEstimates", &profile.rows);
		buffer_put_text(out, "},");
	}
	profile_free(&profile);
	return status;
}

static size_t omitted_of(const part_list *parts)
{
	return parts->count - MIN(parts->count, MAX_LISTED_PARTS);
}

static int put_parts(struct writer *writer, part_list *parts, struct error *error)
{
	const size_t count = parts->count - omitted_of(parts);
	int status = 0;

	if (count < parts->count)
		parts_put_busiest_first(parts);
	for (size_t i = 0; status == 0 && count > 1 && i < count; i++)
		if (parts->items[i].name)
			status = put_profile(writer, &parts->items[i],
			                     MAX(writer->most_paths / count, MIN_PATHS), error);
	return status;
}

static int put_profiles(struct writer *writer, struct error *error)
{
	part_list members = { 0 }, threads = { 0 };
	int status = find_parts(writer->views, &members, &threads) ? 0 : fail_memory(error);
	bool has_own_threads = !members.count;

	FOR_EACH(member, &members)
		has_own_threads |= member->tids[0].count > 1 || member->tids[1].count > 1;
	buffer_printf(&writer->output->text,
	              "\"traceCount\":%zu,\"omittedTraces\":%zu,\"threadCount\":%zu,"
	              "\"omittedThreads\":%zu,\"profiles\":[",
	              trace_members(view_trace(writer->views[writer->side_count - 1]))->count,
	              omitted_of(&members), threads.count,
	              has_own_threads ? omitted_of(&threads) : 0);
	if (status == 0)
		status = put_profile(writer, NULL, writer->most_paths, error);
	if (status == 0)
		status = put_parts(writer, &members, error);
	if (status == 0 && has_own_threads)
		status = put_parts(writer, &threads, error);
	close_page_list(&writer->output->text, "],\n");
	parts_free(&members);
	parts_free(&threads);
	return status;
}

/* The members' own profiles may lack rows, so these come from the report. */
static void put_spreads(struct writer *writer, const struct paired_totals *totals)
{
	struct buffer *out = &writer->output->text;

	buffer_put_text(out, "\"spreads\":[");
	FOR_EACH(pair, &totals->pairs) {
		const struct total_row *row = &pair->sides[SIDE_BASE];

		if (totals->views[SIDE_OTHER] || !row->spreads->slowest)
			continue;
		output_continues(writer->output);
		buffer_printf(out, "\n[%u,", frame_of_row(&writer->frames, SIDE_BASE, row));
		for (const struct spread *spread = row->spreads; spread < row->spreads + 2;
		     spread++) {
			buffer_printf(out, "[%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",", spread->min,
			              spread->mean, spread->max);
			put_page_item(out, slowest_of(spread));
			close_page_list(out, "],");
		}
		close_page_list(out, "],");
	}
	close_page_list(out, "],\n");
}

static void put_weight_of(struct buffer *out, const struct weight *weight)
{
	if (weight)
		buffer_printf(out, "\"weight\":{\"name\":\"%s\",\"title\":\"%s\",\"isBytes\":%s},",
		              weight->name, weight->title, weight->is_bytes ? "true" : "false");
}

int put_page_measure(struct output *output, const struct measure *measure,
                     const struct dump_settings *settings, struct error *error)
{
	struct view *const *views = measure->views;
	struct writer writer = { output, views, views[1] ? 2 : 1,
		                 .most_paths = measure->most_paths };
	const struct weight *weight = trace_weight(view_trace(views[0]));
	/* Noise is judged only if times are shown. */
	struct report_settings of_report = { .fields = weight ? "call" : NULL,
		                             .by = BY_DEFINITION };
	struct report report;

	for (unsigned side = 0; side < writer.side_count; side++) {
		const struct trace *trace = view_trace(views[side]);

		writer.has_estimates |= trace_counts(trace).untimed > 0;
		if (!knows_sources(trace))
			of_report.by = BY_FUNCTION;
	}

	/* The report pairs the functions of two traces, and knows what to warn of. */
	int status = report_make(&report, views[0], views[1], &of_report, error);
	if (status == 0 && !frames_init(&writer.frames, &report))
		status = fail_memory(error);
	if (status == 0)
		status = put_profiles(&writer, error);
	if (status == 0)
		status = put_page_lines(output, &writer.frames, settings, error);
	if (status == 0) {
		put_spreads(&writer, &report.totals);
		put_page_frames(output, &writer.frames);
		put_weight_of(&output->text, weight);
		if (!weight)
			remark_on_times(measure->remarks, &report);
		put_page_warnings(&output->text, measure->origins, measure->remarks);
	}
	report_free(&report);
	frames_free(&writer.frames);
	return status;
}
