/* A slice's begin waits in its stack's backlog until the call proves long enough to be written. */
#include "export/timeline/timeline.h"

#include <inttypes.h>

#include "analysis/trace_facts.h"
#include "base/backlog.h"
#include "base/units.h"
#include "export/timeline/arrows.h"
#include "export/timeline/heap_curve.h"
#include "export/timeline/selection.h"
#include "read/values.h"
#include "text/members.h"

enum {
	DEFAULT_MAX_CALLS = 2000000,
	TRACK_DEPTH = 250 /* Perfetto 47 nests 255 slices, and gets the ends of deeper ones wrong */
};

struct held_begin {
	struct held held;
	struct event entry;
};

struct slice {
	uint64_t time; /* of its begin */
	uint64_t start;
	uint32_t function;
};

struct stack {
	ARRAY(struct slice) calls;
	struct backlog backlog;
	size_t written; /* how many of the calls have their begin written */
	ARRAY(struct track) tracks;
	uint32_t id, task;
	uint64_t time; /* of its last event */
	bool is_suspended;
	uint32_t running; /* while it is suspended: how many outer calls are still running */
};

struct timeline {
	struct output *output;
	struct view *view;
	struct names *names;
	uint64_t first_time; /* of the trace */
	const struct timeline_format *format;
	struct selection selection;
	uint64_t *instants_seen; /* by function */
	ARRAY(struct stack) stacks;
	struct map positions; /* in `stacks`, plus 1 */
	uint32_t track_count;
	size_t deepest; /* of the slices written */
	bool failed;
};

static const struct name suspended_name = { "(suspended)", sizeof("(suspended)") - 1, false, 0 };
static const struct name gap_name = { "LOST records", sizeof("LOST records") - 1, false, 0 };

static bool add_track(struct timeline *timeline, struct stack *stack)
{
	struct track track = { ++timeline->track_count,
		               &view_task(timeline->view, stack->task)->record, stack->id,
		               (uint32_t)stack->tracks.count * TRACK_DEPTH };
	AUTO_BUFFER struct buffer name = { 0 };

	if (stack->id)
		buffer_printf(&name, "fiber %u", stack->id);
	else
		buffer_printf(&name, "[%d] %s", track.task->tid, track.task->name);
	if (track.first_depth)
		buffer_printf(&name, ", from depth %u", track.first_depth);
	timeline->format->add_track(timeline->format->context, &track,
	                            is_thread_track(&track) ? NULL : buffer_text(&name));
	return ARRAY_PUSH(&stack->tracks, track);
}

/*
 * Fills in the rest of the track event, and writes it. If it has no name, it gets that of its
 * function.
 */
static inline void emit(struct timeline *timeline, struct stack *stack, size_t depth,
                        struct track_event *track_event)
{
	const struct event *event = track_event->event;

	while (UNLIKELY(depth / TRACK_DEPTH >= stack->tracks.count))
		if ((timeline->failed |= !add_track(timeline, stack)))
			return;
	if (LIKELY(!track_event->name)) {
		track_event->name = name_of(timeline->names, event->function);
		track_event->category =
			function_kinds[timeline->selection.functions[event->function].kind]
				.category;
	}
	track_event->track = stack->tracks.items[depth / TRACK_DEPTH];
	track_event->time = event->time - MIN(timeline->first_time, event->time);
	timeline->deepest = MAX(timeline->deepest, depth + 1);
	timeline->format->add_track_event(timeline->format->context, track_event);
}

static void write_begins(struct timeline *timeline, struct stack *stack)
{
	struct bytes values;

	for (struct held_begin *begin;
	     (begin = backlog_release(&stack->backlog, SIZE_MAX, &values));) {
		begin->entry.values = values.next;
		emit(timeline, stack, stack->written++,
		     &(struct track_event){ .kind = TRACK_EVENT_BEGIN, .event = &begin->entry });
	}
}

static void write_call(struct timeline *timeline, struct stack *stack, const struct event *exit)
{
	struct event end = *exit;
	uint64_t length = stack->time - ARRAY_LAST(&stack->calls).time;
	uint64_t paused = length - MIN(exit->total, length);

	/* Each untimed call has a few nanoseconds of the hooks, which are not worth a detail. */
	if ((exit->flags & CALL_UNTIMED) && paused < MICROSECOND)
		paused = 0;
	end.time = stack->time;
	write_begins(timeline, stack);
	emit(timeline, stack, --stack->written,
	     &(struct track_event){ .kind = TRACK_EVENT_END, .event = &end, .paused = paused });
}

static inline void close_call(struct timeline *timeline, struct stack *stack,
                              const struct event *exit)
{
	if (UNLIKELY(length_of_call(&timeline->selection, exit) >= timeline->selection.shortest ||
	             stack->written == stack->calls.count))
		write_call(timeline, stack, exit);
	backlog_drop(&stack->backlog, --stack->calls.count);
}

/* Closes the calls whose exits are outside the time range, or lost. */
static void abandon_calls(struct timeline *timeline, struct stack *stack, size_t depth)
{
	while (stack->calls.count > depth) {
		const struct slice *call = &ARRAY_LAST(&stack->calls);

		close_call(timeline, stack,
		           &(struct event){ .time = stack->time,
		                            .start = call->start,
		                            .total = UINT64_MAX,
		                            .function = call->function,
		                            .kind = EVENT_EXIT,
		                            .flags = EVENT_SUSPENDED });
	}
}

/* In a recording of uftrace, the calls that a jump has left are suspended and never resumed. */
static void resume(struct timeline *timeline, struct stack *stack, uint64_t time)
{
	struct event begin = { .time = stack->time }, end = { .time = time };

	stack->is_suspended = false;
	if (stack->running) {
		abandon_calls(timeline, stack, stack->running);
		return;
	}
	if (time <= stack->time || time - stack->time < timeline->selection.shortest)
		return;
	write_begins(timeline, stack);
	for (enum track_event_kind kind = TRACK_EVENT_BEGIN; kind <= TRACK_EVENT_END; kind++)
		emit(timeline, stack, stack->calls.count,
		     &(struct track_event){ .kind = kind,
		                            .name = &suspended_name,
		                            .category = "suspended",
		                            .event = kind == TRACK_EVENT_BEGIN ? &begin : &end });
}

static void take_instant(struct timeline *timeline, struct stack *stack, const struct event *entry)
{
	const struct trace *trace = view_trace(timeline->view);
	uint64_t stride = timeline->selection.strides[entry->function];
	struct track_event track_event = { .kind = TRACK_EVENT_INSTANT, .event = entry };
	struct value values[MAX_ARGUMENTS];

	if (!stride || timeline->instants_seen[entry->function]++ % stride)
		return;
	if (trace_function(trace, entry->function)->kind == KIND_COUNTER &&
	    decode_values(trace, entry, values)) {
		track_event.kind = TRACK_EVENT_COUNTER;
		track_event.count = (int64_t)values->number;
	}
	if (!timeline->selection.shortest)
		write_begins(timeline, stack);
	emit(timeline, stack, MAX(stack->written, 1) - 1, &track_event);
}

static inline void take_entry(struct timeline *timeline, struct stack *stack,
                              const struct event *entry)
{
	if (UNLIKELY(entry->depth < stack->calls.count)) {
		const struct slice *call = &stack->calls.items[entry->depth];

		if (call->function == entry->function && call->start == entry->start)
			return;
		abandon_calls(timeline, stack, entry->depth);
	}

	struct held_begin *begin =
		backlog_hold(&stack->backlog, sizeof(*begin), stack->calls.count, values_of(entry));
	if (UNLIKELY(!begin || !ARRAY_PUSH(&stack->calls, (struct slice){ stack->time, entry->start,
	                                                                  entry->function }))) {
		timeline->failed = true;
		return;
	}
	begin->entry = *entry;
	begin->entry.time = stack->time;
}

static inline void take_event(struct timeline *timeline, struct stack *stack,
                              const struct event *event)
{
	/*
	 * A fiber may appear on its next thread before the event that suspends it on the previous
	 * thread.
	 */
	if (UNLIKELY(event->flags & EVENT_SUSPENDED) && event->task != stack->task)
		return;
	if (UNLIKELY(stack->is_suspended) && !(event->flags & EVENT_SUSPENDED))
		resume(timeline, stack, event->time);
	stack->task = event->task;
	stack->time = MAX(stack->time, event->time);

	if (UNLIKELY(event->kind == EVENT_GAP)) {
		write_begins(timeline, stack);
		emit(timeline, stack, MAX(stack->written, 1) - 1,
		     &(struct track_event){
			     .kind = TRACK_EVENT_INSTANT, .name = &gap_name, .event = event });
	} else if (UNLIKELY(is_instant(&timeline->selection, event))) {
		if (event->kind == EVENT_ENTRY)
			take_instant(timeline, stack, event);
	} else if (event->kind == EVENT_ENTRY) {
		take_entry(timeline, stack, event);
	} else if (UNLIKELY(event->flags & EVENT_SUSPENDED)) {
		stack->is_suspended = true;
		stack->running = event->depth;
	} else if (LIKELY(event->depth < stack->calls.count)) {
		if (UNLIKELY(event->depth + 1 < stack->calls.count))
			abandon_calls(timeline, stack, event->depth + 1);
		close_call(timeline, stack, event);
	}
}

/* The result is valid until the next call. NULL when memory runs out. */
static struct stack *stack_of(struct timeline *timeline, const struct event *event)
{
	uint64_t key = stack_key(timeline->view, event);
	size_t position = map_get(&timeline->positions, key);

	if (!position && (!ARRAY_PUSH(&timeline->stacks,
	                              (struct stack){ .id = event->stack, .task = event->task }) ||
	                  !map_set(&timeline->positions, key, position = timeline->stacks.count)))
		return NULL;
	return &timeline->stacks.items[position - 1];
}

static void take_batch(struct timeline *timeline, const struct batch *batch)
{
	for (const struct event *event = batch->begin; event < batch->end && !timeline->failed;) {
		struct stack *stack = stack_of(timeline, event);

		timeline->failed |= !stack;
		for (; !timeline->failed && event < batch->end && event->stack == stack->id;
		     event++)
			if (LIKELY(!(event->flags & EVENT_SKIPPED)))
				take_event(timeline, stack, event);
	}
}

/* Closes the cursor, and the stacks that it has left open. */
static void read_tasks(struct timeline *timeline, struct cursor *cursor)
{
	struct batch batch;

	while (cursor && !timeline->failed && output_continues(timeline->output) &&
	       cursor_read(cursor, &batch))
		take_batch(timeline, &batch);
	timeline->failed |= cursor_has_failed(cursor);
	cursor_close(cursor);
	FOR_EACH(stack, &timeline->stacks) {
		if (!timeline->failed && output_continues(timeline->output))
			abandon_calls(timeline, stack, 0);
		free(stack->calls.items);
		free(stack->tracks.items);
		backlog_free(&stack->backlog);
	}
	timeline->stacks.count = 0;
	map_free(&timeline->positions);
}

static void explain(const struct timeline *timeline, struct buffer *notes)
{
	const struct selection *selection = &timeline->selection;

	if (selection->kept_calls < selection->calls) {
		buffer_put_text(notes, "kept the ");
		put_grouped(notes, selection->kept_calls);
		buffer_put_text(notes, " longest of ");
		put_grouped(notes, selection->calls);
		buffer_printf(notes, " calls, those of %" PRIu64 "ns or more\n",
		              selection->shortest);
	}
	if (selection->kept_instants < selection->instants) {
		buffer_put_text(notes, "kept ");
		put_grouped(notes, selection->kept_instants);
		buffer_put_text(notes, " of ");
		put_grouped(notes, selection->instants);
		buffer_put_text(notes, " marks, counter values and events, evenly spread\n");
	}
	if (selection->kept_calls + selection->kept_instants <
	    selection->calls + selection->instants)
		buffer_put_text(notes,
		                "to see the rest, pick a part with -r FROM~TO or -F FUNC, or "
		                "raise --max-calls (0 for all)\n");
	remark_on_alignment(notes, view_trace(timeline->view));
	if (timeline->deepest > TRACK_DEPTH)
		buffer_printf(
			notes,
			"calls nest %zu deep, more than Perfetto draws; every further %d levels "
			"have a track of their own\n",
			timeline->deepest, TRACK_DEPTH);
}

int write_timeline(struct output *output, struct view *view, const struct dump_settings *settings,
                   const struct timeline_format *format, struct error *error)
{
	struct timeline timeline = { .output = output,
		                     .view = view,
		                     .names = view_names(view),
		                     .first_time = trace_times(view_trace(view)).first,
		                     .format = format };
	span_list spans = { 0 };
	int status = selection_make(&timeline.selection, view,
	                            settings->max_calls ? settings->max_calls : DEFAULT_MAX_CALLS,
	                            error);

	const struct digest_request long_calls = { timeline.selection.shortest,
		                                   .counts_pauses = true };
	AUTO_FREE struct view *shown =
		long_calls.shortest ? view_digested(view, &long_calls) : view_variant(view, 0);

	timeline.instants_seen =
		calloc(trace_functions(view_trace(view))->count + 1, sizeof(uint64_t));
	timeline.failed = status < 0 || !timeline.instants_seen || !shown ||
	                  !view_spans(shown, UINT32_MAX, &spans);
	FOR_EACH(span, &spans)
		if (!timeline.selection.has_fibers[span->task])
			read_tasks(&timeline, cursor_open(shown, span, 1));
	if (!timeline.failed)
		read_tasks(&timeline, open_fiber_tasks(&timeline.selection, shown));
	status = timeline.failed ? fail_memory(error)
	                         : write_arrows(view, timeline.selection.shortest, format,
	                                        settings->notes, error);
	if (status == 0)
		status = write_heap_curve(view, format, error);
	explain(&timeline, settings->notes);
	selection_free(&timeline.selection);
	free(timeline.instants_seen);
	free(timeline.stacks.items);
	free(spans.items);
	return status;
}
