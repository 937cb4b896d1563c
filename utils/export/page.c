/*
 * One HTML file with pictures of the call tree. The page, whose sources are in page/, is the same
 * for every trace, and is followed by its data as JSON: see page/data.js.
 */
#include <inttypes.h>

#include "analysis/trace_facts.h"
#include "export/dump.h"
#include "export/page/json.h"
#include "export/page/profile.h"
#include "export/page/warnings.h"

enum {
	MAX_PATHS = 120000, /* for all threads together; the single threads share as many again */
	MIN_PATHS = 100,    /* the smallest share that a thread gets */
	MAX_LISTED_THREADS = 2048,
};

/* page.mk builds the file PAGE_TEMPLATE. */
__asm__(".pushsection .rodata\n"
        "page_template: .incbin \"" PAGE_TEMPLATE "\"\n"
        ".byte 0\n"
        ".popsection");
extern const char page_template[] __attribute__((visibility("hidden")));

/* Ids differ from run to run, so the threads of two traces are paired in order of their start. */
struct thread {
	const struct task_record *tasks[SIDES]; /* the last on each side, or NULL */
	uint64_t call_count;
};

struct page {
	struct output *output;
	struct view *views[SIDES];
	unsigned side_count;
	bool has_estimates;
	struct frames frames;
	ARRAY(struct thread) threads;
};

static void put_entries(const struct page *page, const char *key, const entry_list *entries)
{
	struct buffer *out = &page->output->text;

	buffer_printf(out, ",\n\"%s\":[", key);
	FOR_EACH(entry, entries) {
		output_continues(page->output);
		buffer_printf(out, "%u,%u,", entry->parent, entry->frame);
		for (const struct cost *cost = entry->costs; cost < entry->costs + page->side_count;
		     cost++)
			buffer_printf(out, "%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",",
			              cost->calls, cost->total, cost->self, cost->off_cpu);
	}
	close_page_list(out, "]");
}

static void put_estimates(const struct page *page, const char *key, const entry_list *entries)
{
	struct buffer *out = &page->output->text;

	if (!page->has_estimates)
		return;
	buffer_printf(out, ",\n\"%s\":[", key);
	FOR_EACH(entry, entries) {
		output_continues(page->output);
		for (unsigned side = 0; side < page->side_count; side++)
			buffer_printf(out, "%" PRIu64 ",%" PRIu64 ",",
			              entry->costs[side].total_estimates,
			              entry->costs[side].self_estimates);
	}
	close_page_list(out, "]");
}

/* Limits both views to the thread, unless that is NULL. */
static int add_sides(struct page *page, struct profile *profile, const struct thread *thread,
                     size_t most, struct error *error)
{
	struct view *views[SIDES] = { 0 };
	struct view_settings settings[SIDES] = { 0 };

	for (unsigned side = 0; side < SIDES; side++) {
		if (!page->views[side] || (thread && !thread->tasks[side]))
			continue;
		views[side] = page->views[side];
		settings[side] = *view_settings(views[side]);
		if (thread)
			view_set_threads(views[side], &thread->tasks[side]->tid, 1);
	}

	int status = profile_read(profile, &page->frames, views, most, error);
	for (unsigned side = 0; thread && side < SIDES; side++)
		if (views[side])
			view_set_threads(views[side], settings[side].tids,
			                 settings[side].tid_count);
	return status;
}

/* `thread` is NULL for the profile of all threads. */
static int put_profile(struct page *page, const struct thread *thread, size_t most,
                       struct error *error)
{
	const struct task_record *task = !thread ? NULL : thread->tasks[!thread->tasks[0]];
	struct buffer *out = &page->output->text;
	struct profile profile = { 0 };
	int status = add_sides(page, &profile, thread, most, error);

	if (status == 0 && !profile_prune(&profile, most, thread ? most : MAX_FUNCTIONS))
		status = fail_memory(error);
	if (status == 0 && (!thread || profile.rows.count)) {
		buffer_printf(out,
		              "\n{\"omittedPaths\":%zu,\"longestOmitted\":%" PRIu64
		              ",\"omittedRows\":%zu,\"tid\":%d,\"name\":",
		              profile.omitted_paths, profile.longest_omitted, profile.omitted_rows,
		              task ? task->tid : 0);
		put_page_string(out, task ? task->name : "");
		if (profile.folded_below[0] || profile.folded_below[1])
			buffer_put_text(out, ",\"omitsMore\":true");
		put_entries(page, "paths", &profile.paths);
		put_entries(page, "rows", &profile.rows);
		put_estimates(page, "pathEstimates", &profile.paths);
		put_estimates(page, "rowEstimates", &profile.rows);
		buffer_put_text(out, "},");
	}
	profile_free(&profile);
	return status;
}

static bool find_threads(struct page *page, unsigned side)
{
	const struct view *view = page->views[side];
	struct map positions = { 0 };
	bool is_fine = true;

	FOR_EACH(task, trace_tasks(view_trace(view))) {
		uint32_t tid = (uint32_t)task->record.tid;
		size_t position = map_get(&positions, tid);

		if (!view_shows_task(view, task) || !task->chunks.count)
			continue;
		position = position ? position : positions.count + 1;
		is_fine = map_set(&positions, tid, position) &&
		          ARRAY_EXTEND(&page->threads, position);
		if (!is_fine)
			break;
		page->threads.items[position - 1].tasks[side] = &task->record;
		page->threads.items[position - 1].call_count += task->call_count;
	}
	map_free(&positions);
	return is_fine;
}

static int busiest_first(const void *left, const void *right)
{
	return COMPARE(((const struct thread *)right)->call_count,
	               ((const struct thread *)left)->call_count);
}

static int put_profiles(struct page *page, struct error *error)
{
	size_t count = MIN(page->threads.count, MAX_LISTED_THREADS);

	if (count < page->threads.count)
		ARRAY_SORT(&page->threads, busiest_first);
	buffer_printf(&page->output->text,
	              "\"threadCount\":%zu,\"omittedThreads\":%zu,\"profiles\":[",
	              page->threads.count, page->threads.count - count);

	int status = put_profile(page, NULL, MAX_PATHS, error);
	for (size_t i = 0; status == 0 && count > 1 && i < count; i++)
		status = put_profile(page, &page->threads.items[i],
		                     MAX(MAX_PATHS / count, MIN_PATHS), error);
	close_page_list(&page->output->text, "],\n");
	return status;
}

static void put_trace(struct buffer *out, const struct trace *trace)
{
	const char *const facts[][2] = {
		{ "directory", trace_path(trace) },
		{ "program", traced_program(trace) },
		{ "command", trace_info(trace, "cmdline") },
		{ "date", trace_info(trace, "recorded on") },
	};

	buffer_put_byte(out, '{');
	for (size_t i = 0; i < COUNT_OF(facts); i++) {
		buffer_printf(out, "\"%s\":", facts[i][0]);
		put_page_item(out, facts[i][1]);
	}
	close_page_list(out, "},");
}

static int put_page(struct page *page, const struct report *report, struct error *error)
{
	struct buffer *out = &page->output->text;

	if (!frames_init(&page->frames, &report->totals, report->settings->by) ||
	    !find_threads(page, 0) || (page->side_count > 1 && !find_threads(page, 1)))
		return fail_memory(error);
	buffer_put_text(out, page_template);
	buffer_put_text(out, "<script id=\"data\" type=\"application/json\">{");
	if (put_profiles(page, error) < 0)
		return -1;
	put_page_frames(page->output, &page->frames);
	put_page_warnings(out, report);
	buffer_put_text(out, "\"traces\":[");
	for (unsigned side = 0; side < page->side_count; side++)
		put_trace(out, view_trace(page->views[side]));
	close_page_list(out, "]}</script>\n");
	return 0;
}

int dump_page(struct output *output, struct view *view, const struct dump_settings *settings,
              struct error *error)
{
	struct page page = { .output = output,
		             .views = { view, settings->other },
		             .side_count = settings->other ? 2 : 1 };
	struct report_settings of_report = { .by = BY_DEFINITION };
	struct report report;

	for (unsigned side = 0; side < page.side_count; side++) {
		const struct trace *trace = view_trace(page.views[side]);

		page.has_estimates |= trace_counts(trace).untimed > 0;
		if (!knows_sources(trace))
			of_report.by = BY_FUNCTION;
	}

	/* The report pairs the functions of two traces, and knows what to warn of. */
	int status = report_make(&report, view, settings->other, &of_report, error);
	if (status == 0)
		status = put_page(&page, &report, error);
	report_free(&report);
	frames_free(&page.frames);
	free(page.threads.items);
	return status;
}
