#include "text/replay_flat.h"

#include <inttypes.h>

#include "base/units.h"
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

ALWAYS_INLINE void put_after(struct buffer *line, const char *text, uint64_t number)
{
	buffer_put_text(line, text);
	put_decimal(line, number);
}

static void print_call(struct flat_replay *replay, const struct event *event)
{
	static const char *const arrows[] = {
		[EVENT_ENTRY] = "] ==> ", [EVENT_EXIT] = "] <== ", [EVENT_GAP] = "] XXX "
	};
	struct buffer *line = &replay->line;

	/* printf would take nine tenths of the time. */
	line->size = 0;
	put_after(line, "[", replay->row_count++);
	put_after(line, arrows[event->kind],
	          (uint32_t)view_task(replay->view, event->task)->record.tid);
	put_after(line, "/", event->depth);
	if (event->kind == EVENT_GAP) {
		put_after(line, ": lost ", event->total);
		buffer_put_text(line, " records\n");
	} else {
		buffer_put_text(line, ": ip (");
		buffer_put_text(line, view_name(replay->view, event->function));
		put_after(line, "), time (", event->time);
		if (event->kind == EVENT_EXIT)
			put_after(line, ":", event->total);
		buffer_put_text(line, ")\n");
	}
	print_colored(replay->printer, COLOR_NONE, line->data, line->size);
}

void print_flat(struct flat_replay *replay, const struct event *event)
{
	if (is_pseudo_call(view_function(replay->view, event->function)))
		print_pseudo_call(replay, event);
	else
		print_call(replay, event);
}
