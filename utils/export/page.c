/*
 * One HTML file with pictures of the call tree. The page, whose sources are in page/, is the same
 * for every trace, and is followed by its data as JSON: see page/data.js.
 */
#include <inttypes.h>

#include "analysis/trace_facts.h"
#include "base/text.h"
#include "export/dump.h"
#include "export/page/profile.h"
#include "text/timing.h"
#include "text/value_text.h"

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
	struct frames frames;
	ARRAY(struct thread) threads;
};

/* Escapes every "<", since "</script>" or "<!--" would change where the data ends. */
static void put_string(struct buffer *out, const char *untrusted)
{
	AUTO_BUFFER struct buffer printable = { 0 };

	put_printable(&printable, untrusted, strlen(untrusted));
	buffer_put_byte(out, '"');
	for (size_t i = 0; i < printable.size; i++)
		if (printable.data[i] == '<')
			buffer_put_text(out, "\\u003c");
		else
			put_json(out, &printable.data[i], 1);
	buffer_put_byte(out, '"');
}

/* Ends a list, each of whose items was followed by a comma. */
static void close_list(struct buffer *out, const char *end)
{
	out->size -= out->size && out->data[out->size - 1] == ',';
	buffer_put_text(out, end);
}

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
	close_list(out, "]");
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
		put_string(out, task ? task->name : "");
		if (profile.folded_below[0] || profile.folded_below[1])
			buffer_put_text(out, ",\"omitsMore\":true");
		put_entries(page, "paths", &profile.paths);
		put_entries(page, "rows", &profile.rows);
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
	close_list(&page->output->text, "],\n");
	return status;
}

static void put_frames(const struct page *page)
{
	struct buffer *out = &page->output->text;
	AUTO_BUFFER struct buffer source = { 0 };

	buffer_put_text(out, "\"frames\":[");
	FOR_EACH(frame, &page->frames.list) {
		output_continues(page->output);
		source.size = 0;
		if (frame->function)
			put_source(&source, frame->function);
		buffer_printf(out, "\n[%d,", frame->kind);
		put_string(out, frame->name);
		buffer_put_byte(out, ',');
		put_string(out, frame->module);
		buffer_put_byte(out, ',');
		put_string(out, buffer_text(&source));
		if (frame->mark)
			buffer_printf(out, ",\"%s\"", frame->mark);
		buffer_put_text(out, "],");
	}
	close_list(out, "],\n");
}

static void put_loss(void *out, const char *sentence)
{
	put_string(out, sentence);
	buffer_put_byte(out, ',');
}

static void put_trace(struct buffer *out, const struct trace *trace)
{
	const char *const facts[][2] = {
		{ "directory", trace_path(trace) },
		{ "program", traced_program(trace) },
		{ "command", trace_info(trace, "cmdline") },
		{ "date", trace_info(trace, "recorded on") },
	};
	AUTO_BUFFER struct buffer note = { 0 };

	buffer_put_byte(out, '{');
	for (size_t i = 0; i < COUNT_OF(facts); i++) {
		buffer_printf(out, "\"%s\":", facts[i][0]);
		put_string(out, facts[i][1]);
		buffer_put_byte(out, ',');
	}
	buffer_put_text(out, "\"losses\":[");
	if (put_estimates_note(&note, trace))
		put_loss(out, buffer_text(&note));
	trace_report_losses(trace, put_loss, out);
	close_list(out, "]},");
}

static int put_page(struct page *page, struct error *error)
{
	struct buffer *out = &page->output->text;

	if (!frames_init(&page->frames, view_trace(page->views[0]),
	                 view_trace(page->views[page->side_count - 1])) ||
	    !find_threads(page, 0) || (page->side_count > 1 && !find_threads(page, 1)))
		return fail_memory(error);
	buffer_put_text(out, page_template);
	buffer_put_text(out, "<script id=\"data\" type=\"application/json\">{");
	if (put_profiles(page, error) < 0)
		return -1;
	put_frames(page);
	buffer_put_text(out, "\"traces\":[");
	for (unsigned side = 0; side < page->side_count; side++)
		put_trace(out, view_trace(page->views[side]));
	close_list(out, "]}</script>\n");
	return 0;
}

int dump_page(struct output *output, struct view *view, const struct dump_settings *settings,
              struct error *error)
{
	struct page page = { .output = output,
		             .views = { view, settings->other },
		             .side_count = settings->other ? 2 : 1 };
	int status = put_page(&page, error);

	frames_free(&page.frames);
	free(page.threads.items);
	return status;
}
