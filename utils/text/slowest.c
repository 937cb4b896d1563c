#include "text/slowest.h"

#include "analysis/trace_facts.h"
#include "base/units.h"
#include "text/call_text.h"
#include "text/json.h"
#include "text/timing.h"
#include "text/value_text.h"

enum cell {
	CELL_FUNCTION,
	CELL_TOTAL,
	CELL_SELF,
	CELL_CPU,
	CELL_TID,
	CELL_THREAD,
	CELL_START,
	CELL_ARGUMENTS,
	CELL_RESULT,
	CELL_REMARK,
	CELL_SOURCE,
	CELL_DEPTH,
	CELL_STACK,
	CELL_REPLAY,
	CELL_COUNT,
};

static const struct {
	const char *key;
	bool is_number;
} cells[CELL_COUNT] = {
	{ "function", false }, { "total_ns", true }, { "self_ns", true },  { "cpu_ns", true },
	{ "tid", true },       { "thread", false },  { "start_ns", true }, { "arguments", false },
	{ "result", false },   { "remark", false },  { "source", false },  { "depth", true },
	{ "stack", false },    { "replay", false },
};

enum {
	LABEL_WIDTH = 12,
	USUAL_LINE = 100, /* off a terminal */
};

/* Leads from one frame of a long stack to the next, below its label. */
#define NEXT_LINE "\n            > "

struct listing {
	struct printer *printer;
	struct view *view;
	const struct slow_calls *calls;
	const struct slowest_settings *settings;
};

static void put_replay_command(struct buffer *out, const struct listing *listing,
                               const struct slow_call *call)
{
	for (const char *const *word = listing->settings->replay_words; *word; word++) {
		put_shell_quoted(out, *word);
		buffer_put_byte(out, ' ');
	}
	if (!call->changes_thread)
		buffer_printf(out, "--tid %d ",
		              view_task(listing->view, call->exit.task)->record.tid);
	buffer_put_text(out, "-r '");
	put_timestamp(out, call->exit.start);
	buffer_put_byte(out, '~');
	put_timestamp(out, call->exit.time);
	buffer_put_byte(out, '\'');
}

/* Appends the cell as printable text, or nothing if its value is not known. */
static void put_cell(struct buffer *out, const struct listing *listing,
                     const struct slow_call *call, enum cell cell)
{
	struct view *view = listing->view;
	const struct event *exit = &call->exit;
	const struct trace_task *task = view_task(view, exit->task);
	const char *name = task_name_at(task, exit->time);
	const uint64_t numbers[CELL_COUNT] = {
		[CELL_TOTAL] = exit->total,
		[CELL_SELF] = exit->self,
		[CELL_CPU] = exit->total - call->off_cpu,
		[CELL_TID] = (uint32_t)task->record.tid,
		[CELL_START] = exit->start,
		[CELL_DEPTH] = exit->depth,
	};

	switch (cell) {
	case CELL_FUNCTION:
		buffer_put_text(out, view_name(view, exit->function));
		break;
	case CELL_THREAD:
		put_printable(out, name, strlen(name));
		break;
	case CELL_ARGUMENTS:
		if (call->entry.values)
			put_event_values(out, view_trace(view), &call->entry);
		break;
	case CELL_RESULT:
		if (exit->values)
			put_event_values(out, view_trace(view), exit);
		break;
	case CELL_REMARK:
		buffer_printf(out, "%s%s%s", call_remark(view, exit),
		              *call_remark(view, exit) && *timing_remark(exit) ? ", " : "",
		              timing_remark(exit));
		break;
	case CELL_SOURCE:
		put_source(out, view_function(view, exit->function));
		break;
	case CELL_STACK:
		put_call_stack(out, view, path_of_slow_call(call), " > ");
		break;
	case CELL_REPLAY:
		put_replay_command(out, listing, call);
		break;
	default:
		if (cell != CELL_CPU || listing->calls->knows_cpu_time)
			put_decimal(out, numbers[cell]);
	}
}

static void print_labelled(const struct listing *listing, const struct slow_call *call,
                           const char *label, enum cell cell)
{
	struct printer *printer = listing->printer;
	AUTO_BUFFER struct buffer text = { 0 };

	put_cell(&text, listing, call, cell);
	if (!text.size)
		return;
	if (cell == CELL_STACK &&
	    LABEL_WIDTH + 2 + text.size > (printer->width ? printer->width : USUAL_LINE)) {
		text.size = 0;
		put_call_stack(&text, listing->view, path_of_slow_call(call), NEXT_LINE);
	}
	buffer_fill(&printer->output.text, ' ', LABEL_WIDTH - strlen(label));
	print_colored(printer, COLOR_GRAY, label, strlen(label));
	buffer_put_text(&printer->output.text, "  ");
	print_text(printer, buffer_text(&text));
	buffer_put_byte(&printer->output.text, '\n');
}

static void print_as_text(const struct listing *listing, const struct slow_call *call)
{
	struct printer *printer = listing->printer;
	struct buffer *out = &printer->output.text;
	const struct trace *trace = view_trace(listing->view);
	AUTO_BUFFER struct buffer text = { 0 };

	print_next_time(printer, call->exit.total);
	print_next_time(printer, call->exit.self);
	if (listing->calls->knows_cpu_time)
		print_next_time(printer, call->exit.total - call->off_cpu);
	else
		buffer_printf(out, "%12s", "-");
	print_next_time(printer, time_into(trace, call->exit.start));
	buffer_printf(out, "  %7d  ", trace_task(trace, call->exit.task)->record.tid);
	put_call(&text, listing->view, &call->entry, &call->exit);
	print_colored(printer, COLOR_BOLD, text.data, text.size);
	buffer_put_byte(out, '\n');
	print_labelled(listing, call, "note:", CELL_REMARK);
	if (listing->settings->shows_sources)
		print_labelled(listing, call, "source:", CELL_SOURCE);
	if (trace_tasks(trace)->count > 1)
		print_labelled(listing, call, "thread:", CELL_THREAD);
	print_labelled(listing, call, "stack:", CELL_STACK);
	print_labelled(listing, call, "replay:", CELL_REPLAY);
}

static void print_as_csv(const struct listing *listing, const struct slow_call *call)
{
	struct buffer *out = &listing->printer->output.text;

	for (enum cell cell = 0; cell < CELL_COUNT; cell++) {
		AUTO_BUFFER struct buffer text = { 0 };

		put_cell(&text, listing, call, cell);
		put_csv_cell(out, buffer_text(&text));
		buffer_put_byte(out, cell + 1 < CELL_COUNT ? ',' : '\n');
	}
}

static void print_as_json(const struct listing *listing, const struct slow_call *call)
{
	struct buffer *out = &listing->printer->output.text;

	for (enum cell cell = 0; cell < CELL_COUNT; cell++) {
		AUTO_BUFFER struct buffer text = { 0 };

		buffer_printf(out, "%s\"%s\": ", cell ? ", " : "\n{", cells[cell].key);
		if (cell == CELL_STACK) {
			buffer_put_byte(out, '[');
			put_json_frames(out, listing->view, path_of_slow_call(call));
			buffer_put_byte(out, ']');
			continue;
		}
		put_cell(&text, listing, call, cell);
		if (text.size && !cells[cell].is_number)
			put_json_text(out, buffer_text(&text));
		else
			buffer_put_text(out, text.size ? buffer_text(&text) : "null");
	}
	buffer_put_byte(out, '}');
}

void print_slowest(struct printer *printer, struct view *view, const struct slow_calls *calls,
                   const struct slowest_settings *settings)
{
	static const struct {
		const char *head, *between, *tail;
		void (*print)(const struct listing *listing, const struct slow_call *call);
	} formats[] = {
		[LISTING_TEXT] = { "  Total time   Self time  On the CPU  Started at      TID  "
		                   "Call\n"
		                   "  ==========  ==========  ==========  ==========  =======  "
		                   "====================\n",
		                   "\n", "", print_as_text },
		[LISTING_CSV] = { "", "", "", print_as_csv },
		[LISTING_JSON] = { "{\"calls\": [", ",", "\n]}\n", print_as_json },
	};
	struct listing listing = { printer, view, calls, settings };
	struct buffer *out = &printer->output.text;

	buffer_put_text(out, formats[settings->format].head);
	for (enum cell cell = 0; settings->format == LISTING_CSV && cell < CELL_COUNT; cell++)
		buffer_printf(out, "%s%c", cells[cell].key, cell + 1 < CELL_COUNT ? ',' : '\n');
	for (size_t i = 0; i < calls->count && output_continues(&printer->output); i++) {
		buffer_put_text(out, i ? formats[settings->format].between : "");
		formats[settings->format].print(&listing, &calls->items[i]);
	}
	buffer_put_text(out, formats[settings->format].tail);
}
