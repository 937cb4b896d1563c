#include "text/replay_fields.h"

#include <stdio.h>

#include "analysis/trace_facts.h"
#include "base/units.h"
#include "text/fields.h"
#include "text/timing.h"

enum {
	MAX_NAME_WIDTH = 96
};

static const struct field fields[] = {
	{ "duration", NULL, " DURATION ", DURATION_WIDTH },
	{ "tid", NULL, "   TID   ", 9 },
	{ "addr", "address", "   ADDRESS  ", 12 },
	{ "time", NULL, "     TIMESTAMP    ", TIMESTAMP_WIDTH },
	{ "delta", NULL, " TIMEDELTA", DURATION_WIDTH },
	{ "elapsed", NULL, "  ELAPSED ", DURATION_WIDTH },
	{ "task", NULL, "TASK NAME", 15 },
	{ "module", NULL, "MODULE NAME", 16 },
	{ "timing", NULL, "TIMING", 9 },
};

int replay_columns_choose(struct replay_columns *columns, const char *list, struct error *error)
{
	struct field_table table = FIELD_TABLE(fields);

	table.extra_count = 1; /* scripts depend on the layout of "all" */
	columns->chosen = FIELD_DURATION | FIELD_TID | columns->leading;
	if (list && *list != '+')
		columns->leading = 0;
	return parse_fields(table, list, &columns->chosen, error);
}

void replay_columns_fit(struct replay_columns *columns, const struct trace *trace)
{
	FOR_EACH(task, trace_tasks(trace)) {
		columns->longest_name =
			MAX(columns->longest_name, (int)strnlen(task->record.name, MAX_NAME_WIDTH));
		FOR_EACH(former, &task->former_names)
			columns->longest_name = MAX(columns->longest_name,
			                            (int)strnlen(former->name, MAX_NAME_WIDTH));
	}
}

static int width_of(const struct replay_columns *columns, unsigned position)
{
	return MAX(fields[position].width, 1 << position == FIELD_TASK ? columns->longest_name : 0);
}

/* Takes the next field out of `left`, and returns its position. */
static unsigned next_field(const struct replay_columns *columns, uint32_t *left)
{
	unsigned position =
		(unsigned)__builtin_ctz(*left & columns->leading ? columns->leading : *left);

	*left &= ~(1U << position);
	return position;
}

void print_replay_titles(struct printer *printer, const struct replay_columns *columns)
{
	for (uint32_t left = (uint32_t)columns->chosen; left;) {
		bool is_first = left == columns->chosen;
		unsigned position = next_field(columns, &left);

		buffer_printf(&printer->output.text, "%c%*s", is_first ? '#' : ' ',
		              width_of(columns, position), fields[position].title);
	}
}

static void put_tid(struct buffer *out, struct replay_columns *columns, const struct trace *trace,
                    uint32_t task)
{
	if (UNLIKELY(task != columns->cached_task || !columns->tid_length)) {
		columns->cached_task = task;
		columns->tid_length =
			(size_t)snprintf(columns->tid_text, sizeof(columns->tid_text), "[%7d]",
		                         trace_task(trace, task)->record.tid);
	}
	if (buffer_reserve(out, sizeof(columns->tid_text))) {
		memcpy(out->data + out->size, columns->tid_text, sizeof(columns->tid_text));
		out->size += columns->tid_length;
	}
}

static void print_rare_field(struct printer *printer, const struct trace *trace,
                             const struct replay_row *row, unsigned position, int width)
{
	const struct event *event = row->event;
	const struct trace_task *task = trace_task(trace, event->task);
	struct buffer *out = &printer->output.text;
	size_t start = out->size;

	switch (1 << position) {
	case FIELD_ADDRESS:
		put_hex(out, trace_function_address(trace, task, event->function, event->time));
		break;
	case FIELD_TIME:
		put_timestamp(out, event->time);
		break;
	case FIELD_DELTA:
		print_duration(printer, row->delta);
		break;
	case FIELD_ELAPSED:
		print_duration(printer, time_into(trace, event->time));
		break;
	case FIELD_TASK:
		print_untrusted(printer, task_name_at(task, event->time), width);
		break;
	case FIELD_TIMING:
		buffer_put_text(out, row->exit ? timing_name(timing_of(row->exit)) : "");
		break;
	default:
		print_untrusted(printer, trace_module_name(trace, event->function), width);
	}
	pad_left(out, start, (size_t)width);
}

/*
 * Whether a duration of 0 means that the call was shorter than a tick of the clock. Otherwise it
 * means that the duration is not known.
 */
static bool is_within_a_tick(const struct trace *trace, const struct event *exit)
{
	return exit && !exit->total && !(rare_flags(exit) & ~CALL_UNWOUND) &&
	       !trace_storage(trace).format->zero_means_unknown;
}

void print_replay_columns(struct printer *printer, struct replay_columns *columns,
                          const struct trace *trace, const struct replay_row *row)
{
	struct buffer *out = &printer->output.text;

	for (uint32_t left = (uint32_t)columns->chosen; left;) {
		unsigned position = next_field(columns, &left);

		buffer_put_byte(out, ' ');
		if (UNLIKELY(!row))
			buffer_fill(out, ' ', (size_t)width_of(columns, position));
		else if (1 << position == FIELD_TID)
			put_tid(out, columns, trace, row->event->task);
		else if (UNLIKELY(1 << position != FIELD_DURATION))
			print_rare_field(printer, trace, row, position,
			                 width_of(columns, position));
		else if (UNLIKELY(row->label))
			print_untrusted(printer, row->label, DURATION_WIDTH);
		else if (UNLIKELY(is_within_a_tick(trace, row->exit)))
			buffer_put_text(out, "  0.000 us");
		else
			print_duration(printer, row->exit ? row->exit->total : 0);
	}
	if (columns->chosen)
		buffer_put_text(out, " | ");
}
