/* What is missing or estimated in a view of lines. */
#include "base/text.h"
#include "base/units.h"
#include "read/samples.h"
#include "text/lines.h"

enum {
	FEW_SAMPLES = 100,
	NOTABLE_PERCENT = 5,
	DISTURBING_HOOK_PERCENT = 20,
};

static void remark_on_sampling(struct buffer *remarks, const struct line_profile *profile,
                               uint64_t count)
{
	const char *fact = trace_info(view_trace(profile->view), SAMPLES_FACT);
	bool has_lost = equals(fact, SOME_SAMPLES_LOST);

	if (!has_lost && !equals(fact, "yes")) {
		buffer_put_text(remarks, "lines have no times, since the trace has no samples");
		buffer_put_text(remarks, *fact ? ": " : "");
		put_printable(remarks, fact, strlen(fact));
	} else if (!count) {
		buffer_put_text(remarks, "no sample fell into this code; a thread is sampled about "
		                         "once for each millisecond that it runs");
	} else {
		buffer_put_text(remarks, "times are estimates from ");
		put_grouped(remarks, count);
		buffer_printf(remarks,
		              " sample%s%s; they leave out waits, the kernel and calls that "
		              "were not inlined",
		              count == 1 ? "" : "s",
		              count < FEW_SAMPLES ? ", and rough with so few" : "");
	}
	buffer_put_text(remarks, has_lost ? "; " SOME_SAMPLES_LOST "\n" : "\n");

	struct sampled_time run = profile->all;
	add_sampled_time(&run, profile->in_hooks);
	if (count >= FEW_SAMPLES && percent_of(profile->in_hooks, run) >= DISTURBING_HOOK_PERCENT)
		buffer_printf(
			remarks,
			"the hooks took about %.0f%% of the time, which shifts some among the "
			"lines; 'record -P main --no-libcall' leaves them undisturbed\n",
			percent_of(profile->in_hooks, run));
}

void remark_on_counts(struct buffer *remarks, struct view *view, const struct block_counts *counts)
{
	if (!counts->functions.count)
		return;
	if (!counts->are_whole)
		buffer_put_text(remarks,
		                "the recording was cut short, so the counts are too low\n");
	if (view_traits(view).selects_calls || view_has_range(view) ||
	    view_settings(view)->tid_count)
		buffer_put_text(remarks, "the counts are of all threads and the whole recording; "
		                         "filters do not apply to them\n");
}

static void remark_on_left_alone(struct buffer *remarks, const struct line_profile *profile,
                                 const struct annotation *annotation)
{
	FOR_EACH(entry, &profile->counts.blocks.left_alone) {
		if (!equals(view_name(profile->view, entry->function), annotation->function->name))
			continue;
		buffer_printf(remarks, "%s was not counted: ", annotation->function->name);
		put_printable(remarks, entry->reason, strlen(entry->reason));
		buffer_put_byte(remarks, '\n');
		return;
	}
}

void remark_on_annotations(struct buffer *remarks, const struct line_profile *profile,
                           const annotation_list *annotations)
{
	struct map told = { 0 };
	uint64_t count = 0;
	bool has_counts = false;

	FOR_EACH(annotation, annotations) {
		uint32_t module = annotation->function->module;

		count += annotation->spent.samples;
		has_counts |= annotation->has_counts;
		if (annotation->is_of_instructions && !map_get(&told, module) &&
		    map_set(&told, module, true))
			put_missing_lines(remarks, profile->map, module);
		if (annotation->has_counts && annotation->lacks_counts)
			buffer_printf(remarks,
			              "the counts of %s lack its copies in functions that were not "
			              "counted\n",
			              annotation->function->name);
		remark_on_left_alone(remarks, profile, annotation);
	}
	map_free(&told);
	put_unread_sources(remarks, profile->map, SOURCE_CHANGED, NULL);
	put_unread_sources(remarks, profile->map, SOURCE_MISSING, NULL);
	if (has_counts)
		remark_on_counts(remarks, profile->view, &profile->counts.blocks);
	remark_on_sampling(remarks, profile, MIN(count, profile->all.samples));
}

/* Few people have the sources of libc, so a little time in there deserves no remark. */
static void remark_on_unread_sources(struct buffer *remarks, const struct line_profile *profile,
                                     const hot_line_list *lines, enum source_state state,
                                     double least_percent)
{
	const struct source_file *hottest = NULL;
	struct sampled_time spent = { 0 };

	FOR_EACH(line, lines) {
		if (line->file && line->file->state == state) {
			hottest = hottest ? hottest : line->file;
			add_sampled_time(&spent, line->spent);
		}
	}
	if (percent_of(spent, profile->all) >= least_percent)
		put_unread_sources(remarks, profile->map, state, hottest);
}

void remark_on_hot_lines(struct buffer *remarks, const struct line_profile *profile,
                         const hot_line_list *lines)
{
	size_t module_count = trace_modules(view_trace(profile->view))->count;
	AUTO_FREE struct sampled_time *without_lines =
		calloc(module_count + 1, sizeof(*without_lines));

	FOR_EACH(line, lines)
		if (without_lines && !line->file && !line->function->file)
			add_sampled_time(&without_lines[line->function->module], line->spent);
	for (uint32_t module = 0; without_lines && module < module_count; module++)
		if (percent_of(without_lines[module], profile->all) >= NOTABLE_PERCENT)
			put_missing_lines(remarks, profile->map, module);
	if (percent_of(profile->unplaced, profile->all) >= 1)
		buffer_printf(remarks,
		              "%.1f%% of the time is in code of no module, such as generated code, "
		              "and has no row\n",
		              percent_of(profile->unplaced, profile->all));
	remark_on_unread_sources(remarks, profile, lines, SOURCE_CHANGED, 0);
	remark_on_unread_sources(remarks, profile, lines, SOURCE_MISSING, NOTABLE_PERCENT);
	remark_on_counts(remarks, profile->view, &profile->counts.blocks);
	remark_on_sampling(remarks, profile, profile->all.samples);
}
