#include "text/replay.h"

#include <inttypes.h>
#include <stdio.h>

#include "read/callers.h"
#include "read/cursor.h"
#include "text/pseudo_call.h"
#include "text/replay_fields.h"
#include "text/replay_flat.h"
#include "text/replay_unfinished.h"
#include "text/value_text.h"

/* Deeper calls are not indented further: the output would grow with the square of the depth. */
enum {
	DEEPEST_INDENT = 1024
};

struct task_state {
	uint64_t last_time;
	uint32_t stack;
	uint32_t indent;
	bool is_seen;
};

struct replay {
	struct printer *printer;
	struct view *view;
	/* These parts of the view are needed for each line. */
	const struct trace *trace;
	const struct trace_function *functions;
	struct names *names;
	const struct replay_settings *settings;
	struct replay_columns columns;
	struct task_state *tasks;
	uint32_t last_task, tasks_seen;
	bool has_backtraces, has_colored_functions, has_full_names, has_plain_comments;
	struct flat_replay flat;
	event_list *unfinished; /* by task */
	struct caller_finder caller_finder;

	/* An entry is held until the next event shows whether it is a leaf. */
	struct event held;
	bool is_holding;
	struct buffer held_values, scratch;
};

static struct buffer *text_of(const struct replay *replay)
{
	return &replay->printer->output.text;
}

static void print_comment(struct replay *replay, const char *lead, const char *text,
                          const char *detail)
{
	struct buffer *comment = &replay->scratch;

	comment->size = 0;
	buffer_printf(comment, "%s/* %s%s */", lead, text, detail);
	print_colored(replay->printer, COLOR_GRAY, comment->data, comment->size);
}

static __attribute__((noinline)) void change_task(struct replay *replay, const struct event *event)
{
	struct task_state *task = &replay->tasks[event->task];

	if (replay->settings->separates_tasks && replay->tasks_seen) {
		print_replay_columns(replay->printer, &replay->columns, replay->trace, NULL);
		buffer_put_byte(text_of(replay), '\n');
	}
	if (!task->is_seen) {
		task->is_seen = true;
		task->indent = replay->tasks_seen++ * replay->settings->task_indent;
		task->last_time = event->time;
	}
	replay->last_task = event->task;
}

static __attribute__((noinline)) void change_stack(struct replay *replay, const struct event *event)
{
	char text[48] = "on the thread's own stack";

	replay->tasks[event->task].stack = event->stack;
	if (replay->settings->omits_comments)
		return;
	if (event->stack)
		snprintf(text, sizeof(text), "on stack %u", event->stack);
	print_replay_columns(replay->printer, &replay->columns, replay->trace,
	                     &(struct replay_row){ .event = event });
	buffer_fill(text_of(replay), ' ',
	            2 * MIN((size_t)replay->tasks[event->task].indent, DEEPEST_INDENT));
	print_comment(replay, "", text, "");
	buffer_put_byte(text_of(replay), '\n');
}

static inline void begin_row(struct replay *replay, const struct event *event,
                             const struct event *exit)
{
	struct task_state *task = &replay->tasks[event->task];

	if (UNLIKELY(event->task != replay->last_task))
		change_task(replay, event);
	if (UNLIKELY(event->stack != task->stack))
		change_stack(replay, event);
	print_replay_columns(
		replay->printer, &replay->columns, replay->trace,
		&(struct replay_row){ event, exit, event->time - task->last_time, NULL });
	task->last_time = event->time;
	buffer_fill(text_of(replay), ' ',
	            2 * MIN((size_t)event->depth + task->indent, DEEPEST_INDENT));
}

/* False if there are none to show. */
static bool print_values(struct replay *replay, const struct event *event, const char *lead,
                         const char *tail)
{
	replay->scratch.size = 0;
	if (replay->settings->omits_values ||
	    !put_event_values(&replay->scratch, replay->trace, event))
		return false;
	buffer_put_text(text_of(replay), lead);
	print_colored(replay->printer, COLOR_MAGENTA, replay->scratch.data, replay->scratch.size);
	buffer_put_text(text_of(replay), tail);
	return true;
}

static void print_call(struct replay *replay, const struct event *entry)
{
	const struct name *name = name_of(replay->names, entry->function);
	bool has_color = replay->has_colored_functions &&
	                 (view_actions(replay->view, entry->function) & ACTION_COLOR);

	print_colored(replay->printer,
	              has_color ? view_color(replay->view, entry->function) : COLOR_NONE,
	              name->text, name->length);
	if (UNLIKELY(replay->settings->shows_libraries)) {
		const char *library = replay->functions[entry->function].library;

		buffer_put_text(text_of(replay), library && *library ? "@" : "");
		print_untrusted(replay->printer, library ? library : "", 0);
	}
	if (UNLIKELY(entry->values) && print_values(replay, entry, "(", ")"))
		return;
	/* A full C++ name brings its own parentheses. */
	if (LIKELY(!replay->has_full_names) || !strchr(name->text, '('))
		buffer_put_text(text_of(replay), "()");
}

/* Where the function is defined, and where it was called from. */
static void print_places(struct replay *replay, const struct event *entry)
{
	const struct trace *trace = replay->trace;
	AUTO_BUFFER struct buffer places = { 0 };
	AUTO_BUFFER struct buffer call_site = { 0 };

	if (replay->settings->omits_comments)
		return;
	if (replay->settings->shows_sources)
		put_source(&places, trace_function(trace, entry->function));
	if (!replay->settings->omits_call_sites && put_event_call_site(&call_site, trace, entry))
		buffer_printf(&places, "%sfrom %s", places.size ? " " : "",
		              buffer_text(&call_site));
	if (places.size)
		print_comment(replay, " ", buffer_text(&places), "");
}

static void print_unwound(struct replay *replay)
{
	if (!replay->settings->omits_comments)
		print_comment(replay, " ", "unwound", "");
}

static inline bool is_shown_as_event(const struct replay *replay, const struct event *event)
{
	return UNLIKELY(is_pseudo_call(&replay->functions[event->function]));
}

static void print_event(struct replay *replay, const struct event *event, const struct event *exit)
{
	const struct event *end = exit ? exit : event;

	replay->scratch.size = 0;
	buffer_put_text(&replay->scratch, "/* ");
	if (!put_pseudo_call(&replay->scratch, replay->names, event, exit != NULL))
		return;
	buffer_put_text(&replay->scratch, " */");
	begin_row(replay, event, end->kind == EVENT_EXIT && end->total ? end : NULL);
	print_colored(replay->printer, COLOR_GREEN, replay->scratch.data, replay->scratch.size);
	buffer_put_byte(text_of(replay), '\n');
}

static void print_entry(struct replay *replay, const struct event *entry)
{
	if (is_shown_as_event(replay, entry)) {
		print_event(replay, entry, NULL);
		return;
	}
	begin_row(replay, entry, NULL);
	print_call(replay, entry);
	buffer_put_text(text_of(replay), " {");
	if (UNLIKELY(replay->settings->shows_sources || entry->values))
		print_places(replay, entry);
	buffer_put_byte(text_of(replay), '\n');
}

static void print_leaf(struct replay *replay, const struct event *entry, const struct event *exit)
{
	if (is_shown_as_event(replay, entry)) {
		print_event(replay, entry, exit);
		return;
	}
	begin_row(replay, entry, exit);
	print_call(replay, entry);
	if (UNLIKELY(exit->values))
		print_values(replay, exit, " = ", "");
	buffer_put_byte(text_of(replay), ';');
	if (UNLIKELY(replay->settings->shows_sources || entry->values))
		print_places(replay, entry);
	if (UNLIKELY(exit->flags & CALL_UNWOUND))
		print_unwound(replay);
	buffer_put_byte(text_of(replay), '\n');
}

static void print_closing_comment(struct replay *replay, const struct event *exit, const char *name)
{
	const char *library = replay->functions[exit->function].library;
	AUTO_BUFFER struct buffer detail = { 0 };

	if (replay->settings->shows_libraries && library && *library) {
		buffer_put_byte(&detail, '@');
		put_printable(&detail, library, strlen(library));
	}
	print_comment(replay, " ", name, detail.size ? buffer_text(&detail) : "");
}

static void print_exit(struct replay *replay, const struct event *exit)
{
	const struct name *name = name_of(replay->names, exit->function);
	struct buffer *out = text_of(replay);

	if (is_shown_as_event(replay, exit)) {
		print_event(replay, exit, NULL);
		return;
	}
	begin_row(replay, exit, exit);
	buffer_put_byte(out, '}');
	if (UNLIKELY(exit->values))
		print_values(replay, exit, " = ", ";");
	if (LIKELY(replay->has_plain_comments)) {
		buffer_put_text(out, " /* ");
		buffer_put(out, name->text, name->length);
		buffer_put_text(out, " */");
	} else if (!replay->settings->omits_comments) {
		print_closing_comment(replay, exit, name->text);
	}
	if (UNLIKELY(exit->flags & CALL_UNWOUND))
		print_unwound(replay);
	buffer_put_byte(out, '\n');
}

static void print_gap(struct replay *replay, const struct event *gap)
{
	const struct dropped_stretch *dropped =
		gap->total ? NULL : trace_dropped_within(replay->trace, gap->start, gap->time);
	char text[64] = "/* LOST records!! */";

	if (gap->total)
		snprintf(text, sizeof(text), "/* LOST %" PRIu64 " records!! */", gap->total);
	begin_row(replay, gap, NULL);
	if (dropped)
		print_comment(replay, "", "earlier calls were not kept", "");
	else
		print_colored(replay->printer, COLOR_RED, text, strlen(text));
	buffer_put_byte(text_of(replay), '\n');
}

static void release_held(struct replay *replay)
{
	if (replay->is_holding)
		print_entry(replay, &replay->held);
	replay->is_holding = false;
}

static void print_backtrace(struct replay *replay, const struct event *entry)
{
	struct view *view = replay->view;
	struct callers callers;
	char number[32];

	if (!(view_actions(view, entry->function) & ACTION_BACKTRACE) ||
	    (entry->flags & EVENT_REOPENED))
		return;
	release_held(replay);
	text_of(replay)->failed |=
		!find_callers(&replay->caller_finder, view_trace(view), entry, &callers);
	FOR_EACH(caller, &callers) {
		snprintf(number, sizeof(number), "[%2td] ", caller - callers.items);
		print_replay_columns(replay->printer, &replay->columns, view_trace(view),
		                     &(struct replay_row){ .event = entry, .label = "backtrace" });
		print_comment(replay, "", number, view_name(view, *caller));
		buffer_put_byte(text_of(replay), '\n');
	}
}

static void hold(struct replay *replay, const struct event *entry)
{
	replay->held = *entry;
	replay->is_holding = true;
	if (UNLIKELY(entry->values)) {
		replay->held_values.size = 0;
		buffer_put(&replay->held_values, entry->values, entry->values_size);
		replay->held.values = replay->held_values.failed ? NULL : replay->held_values.data;
	}
}

static inline void take_event(struct replay *replay, const struct event *event)
{
	if (UNLIKELY(replay->has_backtraces) && event->kind == EVENT_ENTRY)
		print_backtrace(replay, event);
	if (UNLIKELY(event->flags &
	             (EVENT_REOPENED | EVENT_SUSPENDED | EVENT_CLIPPED | CALL_UNFINISHED))) {
		if ((event->flags & CALL_UNFINISHED) && !is_shown_as_event(replay, event))
			text_of(replay)->failed |=
				!ARRAY_PUSH(&replay->unfinished[event->task], *event);
		return;
	}
	if (UNLIKELY(replay->settings->is_flat)) {
		print_flat(&replay->flat, event);
		return;
	}
	if (event->kind == EVENT_EXIT && replay->is_holding && event->task == replay->held.task &&
	    event->start == replay->held.start && event->depth == replay->held.depth &&
	    event->stack == replay->held.stack && !replay->settings->keeps_leaves_apart) {
		replay->is_holding = false;
		print_leaf(replay, &replay->held, event);
		return;
	}
	release_held(replay);
	if (event->kind == EVENT_ENTRY)
		hold(replay, event);
	else if (LIKELY(event->kind == EVENT_EXIT))
		print_exit(replay, event);
	else
		print_gap(replay, event);
}

static void print_header(struct replay *replay)
{
	if (replay->settings->is_flat) {
		buffer_put_byte(text_of(replay), '\n');
	} else if (replay->columns.chosen) {
		print_replay_titles(replay->printer, &replay->columns);
		buffer_put_text(text_of(replay), replay->settings->shows_sources
		                                         ? "   FUNCTION [SOURCE]\n"
		                                         : "   FUNCTION\n");
	}
}

static bool print_events(struct replay *replay)
{
	struct cursor *cursor = cursor_open_all(replay->view);
	struct batch batch;

	print_header(replay);
	while (cursor && output_continues(&replay->printer->output) && cursor_read(cursor, &batch))
		for (const struct event *event = batch.begin; event < batch.end; event++)
			take_event(replay, event);
	release_held(replay);
	print_unfinished(replay->printer, replay->view, replay->unfinished);

	bool is_fine = !cursor_has_failed(cursor);
	cursor_close(cursor);
	return is_fine;
}

int print_replay(struct printer *printer, struct view *view, const struct replay_settings *settings,
                 struct error *error)
{
	struct replay replay = {
		.printer = printer,
		.view = view,
		.trace = view_trace(view),
		.functions = trace_functions(view_trace(view))->items,
		.names = view_names(view),
		.settings = settings,
		.columns.leading = !view_settings(view)->has_range ? 0
		                   : settings->range_is_relative   ? FIELD_ELAPSED
		                                                   : FIELD_TIME,
		.flat = { .printer = printer, .view = view },
		.last_task = UINT32_MAX,
		.has_plain_comments = !settings->omits_comments && !settings->shows_libraries &&
		                      !printer->has_colors && !printer->is_html,
		.has_backtraces = view_settings(view)->filter->actions_in_effect & ACTION_BACKTRACE,
		.has_colored_functions =
			view_settings(view)->filter->actions_in_effect & ACTION_COLOR,
		.has_full_names = view_settings(view)->demangling == DEMANGLE_FULL,
	};

	if (replay_columns_choose(&replay.columns, settings->fields, error) < 0)
		return -1;
	replay_columns_fit(&replay.columns, view_trace(view));
	replay.tasks = calloc(trace_tasks(view_trace(view))->count + 1, sizeof(*replay.tasks));
	replay.unfinished =
		calloc(trace_tasks(view_trace(view))->count + 1, sizeof(*replay.unfinished));

	bool is_fine = replay.tasks && replay.unfinished && print_events(&replay);
	for (size_t i = 0; replay.unfinished && i < trace_tasks(view_trace(view))->count; i++)
		free(replay.unfinished[i].items);
	free(replay.unfinished);
	buffer_free(&replay.flat.line);
	caller_finder_free(&replay.caller_finder);
	free(replay.tasks);
	buffer_free(&replay.held_values);
	buffer_free(&replay.scratch);
	return is_fine ? 0 : fail_memory(error);
}

int check_replay_fields(const char *fields, struct error *error)
{
	return replay_columns_choose(&(struct replay_columns){ 0 }, fields, error);
}
