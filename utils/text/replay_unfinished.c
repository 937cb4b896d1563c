#include "text/replay_unfinished.h"

/* An exec ends a task's calls, but not its tracing. */
static bool has_execed(const struct trace *trace, size_t index)
{
	const struct task_record *task = &trace_task(trace, index)->record;

	for (size_t later = index + 1; later < trace_tasks(trace)->count; later++) {
		const struct task_record *next = &trace_task(trace, later)->record;

		if (next->tid == task->tid && next->image != task->image)
			return true;
	}
	return false;
}

static void print_stacks(struct printer *printer, struct view *view, int32_t tid,
                         const event_list *exits)
{
	struct buffer *out = &printer->output.text;

	FOR_EACH(exit, exits) {
		if (exit == exits->items || exit->stack != exit[-1].stack) {
			buffer_printf(out, "task: %d", tid);
			buffer_printf(out, exit->stack ? ", stack %u\n" : "\n", exit->stack);
		}
		buffer_printf(out, "[%u] ", exit->depth);
		print_text(printer, view_name(view, exit->function));
		buffer_put_text(out, exit == &ARRAY_LAST(exits) || exit->stack != exit[1].stack
		                             ? "\n\n"
		                             : "\n");
		output_continues(&printer->output);
	}
}

void print_unfinished(struct printer *printer, struct view *view, const event_list *exits)
{
	const struct trace *trace = view_trace(view);
	const char *title = "\ntracery stopped tracing with remaining functions\n"
			    "================================================\n";

	for (size_t task = 0; task < trace_tasks(trace)->count; task++) {
		if (!exits[task].count || has_execed(trace, task))
			continue;
		buffer_put_text(&printer->output.text, title);
		title = "";
		print_stacks(printer, view, trace_task(trace, task)->record.tid, &exits[task]);
	}
}
