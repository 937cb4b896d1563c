#include "text/replay_flat.h"

#include <inttypes.h>

#include "text/pseudo_call.h"

static void print_pseudo_call(struct flat_replay *replay, const struct event *event)
{
	struct buffer *line = &replay->line;

	line->size = 0;
	buffer_printf(line, "[%" PRIu64 "] !!! %d: ", replay->row_count,
	              view_task(replay->view, event->task)->record.tid);
	if (!put_pseudo_call(line, view_names(replay->view), event, false))
		return;
	buffer_printf(line, " time (%" PRIu64 ")\n", event->time);
	print_colored(replay->printer, COLOR_NONE, line->data, line->size);
	replay->row_count++;
}

static void print_call(struct flat_replay *replay, const struct event *event)
{
	static const char *const arrows[] = {
		[EVENT_ENTRY] = "==>", [EVENT_EXIT] = "<==", [EVENT_GAP] = "XXX"
	};
	struct buffer *line = &replay->line;

	line->size = 0;
	buffer_printf(line, "[%" PRIu64 "] %s %d/%u: ", replay->row_count++, arrows[event->kind],
	              view_task(replay->view, event->task)->record.tid, event->depth);
	if (event->kind == EVENT_GAP)
		buffer_printf(line, "lost %" PRIu64 " records\n", event->total);
	else if (event->kind == EVENT_ENTRY)
		buffer_printf(line, "ip (%s), time (%" PRIu64 ")\n",
		              view_name(replay->view, event->function), event->time);
	else
		buffer_printf(line, "ip (%s), time (%" PRIu64 ":%" PRIu64 ")\n",
		              view_name(replay->view, event->function), event->time, event->total);
	print_colored(replay->printer, COLOR_NONE, line->data, line->size);
}

void print_flat(struct flat_replay *replay, const struct event *event)
{
	if (is_pseudo_call(view_function(replay->view, event->function)))
		print_pseudo_call(replay, event);
	else
		print_call(replay, event);
}
