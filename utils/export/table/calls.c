/*
 * The table with a row for each call. The tasks are read one after the other, since that packs
 * best. Fibers move between tasks, so a task is parked when it first enters one, and the parked
 * tasks then take turns in order of time.
 */
#include "export/table/call_rows.h"
#include "export/timeline/selection.h"
#include "text/value_text.h"

struct begun_call {
	int64_t id;
	uint64_t row; /* counted from the table's first */
	uint64_t start;
	uint32_t function;
	size_t arguments_at; /* in its stack's `arguments` */
};

struct open_stack {
	ARRAY(struct begun_call) calls;
	struct buffer arguments; /* of the open calls, one after the other */
};

struct task_reader {
	struct cursor *cursor;
	struct batch rest; /* not empty, unless the task has ended */
	struct open_stack own;
};

struct function_state {
	uint32_t group; /* the function that counts its open calls, plus 1; or 0 */
	uint32_t open_calls;
	bool has_no_row;
};

struct lister {
	struct view *view;
	struct call_rows *rows;
	uint64_t shift;
	bool omits_values;
	int64_t last_id;
	struct function_state *functions;
	ARRAY(struct task_reader) parked;
	ARRAY(struct open_stack) fibers;
	struct map fiber_positions; /* plus 1, by stack_key() */
	struct buffer text;
};

static void open_stack_free(struct open_stack *stack)
{
	free(stack->calls.items);
	buffer_free(&stack->arguments);
}

/* As in `report`, a call within another of its name is recursive. */
static void meet_function(struct lister *lister, uint32_t function)
{
	const bool is_apart = trace_storage(view_trace(lister->view)).format->keeps_namesakes_apart;
	struct function_state *state = &lister->functions[function];

	state->group = 1 + (is_apart ? function : namesake_of(view_names(lister->view), function));
	state->has_no_row = has_trait(view_function(lister->view, function), TRAIT_EVENT);
}

/* Returns the position of a new row, which is open. */
ALWAYS_INLINE size_t add_row(struct lister *lister, const struct begun_call *call, uint32_t depth)
{
	struct call_rows *rows = lister->rows;

	if (UNLIKELY(call_rows_are_full(rows)))
		call_rows_write(rows);

	struct row_group *group = rows->group;
	const size_t row = group->count++;
	group->ids[row] = call->id;
	group->parents[row] = depth ? call[-1].id : 0;
	group->depths[row] = depth;
	group->starts[row] = (int64_t)(call->start + lister->shift);
	group->functions[row] = call->function;
	group->flags[row] = ROW_OPEN;
	return row;
}

static void drop_calls(struct open_stack *stack, size_t depth)
{
	stack->arguments.size = stack->calls.items[depth].arguments_at;
	stack->calls.count = depth;
}

ALWAYS_INLINE bool take_entry(struct lister *lister, struct open_stack *stack,
                              const struct event *entry)
{
	if (UNLIKELY(entry->depth < stack->calls.count)) {
		const struct begun_call *call = &stack->calls.items[entry->depth];

		if ((entry->flags & EVENT_REOPENED) && call->function == entry->function &&
		    call->start == entry->start)
			return true;
		drop_calls(stack, entry->depth);
	}
	if (!ARRAY_PUSH(&stack->calls,
	                (struct begun_call){ ++lister->last_id, 0, entry->start, entry->function,
	                                     stack->arguments.size }))
		return false;

	struct begun_call *call = &ARRAY_LAST(&stack->calls);
	const size_t row = add_row(lister, call, (uint32_t)stack->calls.count - 1);
	call->row = lister->rows->written + row;
	if (UNLIKELY(entry->values) && !lister->omits_values)
		put_event_values(&stack->arguments, view_trace(lister->view), entry);
	return true;
}

static void keep_values(struct lister *lister, struct open_stack *stack, size_t row,
                        const struct event *exit)
{
	struct call_rows *rows = lister->rows;

	rows->group->arguments[row] = call_rows_keep_values(
		rows,
		buffer_text(&stack->arguments) +
			(stack->arguments.failed ? 0 : ARRAY_LAST(&stack->calls).arguments_at));
	lister->text.size = 0;
	if (!lister->omits_values)
		put_event_values(&lister->text, view_trace(lister->view), exit);
	rows->group->results[row] = call_rows_keep_values(rows, buffer_text(&lister->text));
	rows->failed |= stack->arguments.failed || lister->text.failed;
}

ALWAYS_INLINE void take_exit(struct lister *lister, struct open_stack *stack,
                             const struct event *exit, bool is_recursive)
{
	struct call_rows *rows = lister->rows;

	if (UNLIKELY(exit->depth + 1 != stack->calls.count)) {
		if (exit->depth >= stack->calls.count)
			return;
		drop_calls(stack, exit->depth + 1);
	}

	const struct begun_call *call = &ARRAY_LAST(&stack->calls);
	const size_t row = LIKELY(call->row >= rows->written) ? call->row - rows->written
	                                                      : add_row(lister, call, exit->depth);
	struct row_group *group = rows->group;
	group->tasks[row] = exit->task;
	group->durations[row] = (int64_t)exit->total;
	group->selves[row] = (int64_t)exit->self;
	group->flags[row] = (exit->flags & CALL_INHERITED ? ROW_UNCOUNTED : 0) |
	                    (is_recursive ? ROW_RECURSIVE : 0) |
	                    (timing_of(exit) != TIMING_MEASURED ? ROW_ESTIMATED : 0);
	group->has_uncounted |= exit->flags & CALL_INHERITED;
	if (UNLIKELY(exit->values || stack->arguments.size > call->arguments_at))
		keep_values(lister, stack, row, exit);
	drop_calls(stack, exit->depth);
}

ALWAYS_INLINE bool take_event(struct lister *lister, struct open_stack *stack,
                              const struct event *event)
{
	struct function_state *state = &lister->functions[event->function];

	if (UNLIKELY(!state->group))
		meet_function(lister, event->function);
	if (UNLIKELY(event->kind == EVENT_GAP || state->has_no_row))
		return true;

	uint32_t *open_calls = &lister->functions[state->group - 1].open_calls;
	if (event->kind == EVENT_ENTRY) {
		++*open_calls;
		return take_entry(lister, stack, event);
	}
	--*open_calls;
	if (LIKELY(!(event->flags & EVENT_SUSPENDED)))
		take_exit(lister, stack, event, *open_calls);
	return true;
}

/* The result is valid until the next call. NULL when memory runs out. */
static struct open_stack *stack_of(struct lister *lister, struct task_reader *reader,
                                   const struct event *event)
{
	if (!event->stack)
		return &reader->own;

	const uint64_t key = stack_key(lister->view, event);
	size_t position = map_get(&lister->fiber_positions, key);
	if (!position && !(ARRAY_PUSH(&lister->fibers, (struct open_stack){ 0 }) &&
	                   map_set(&lister->fiber_positions, key, position = lister->fibers.count)))
		return NULL;
	return &lister->fibers.items[position - 1];
}

static bool has_events(struct task_reader *reader)
{
	return reader->rest.begin != reader->rest.end || cursor_read(reader->cursor, &reader->rest);
}

/* No call of the task is running at such an entry, so other tasks may go first. */
static bool enters_a_fiber(const struct event *event)
{
	return event->stack && !event->depth && event->kind == EVENT_ENTRY;
}

/* Takes the next event, and those after it up to one that enters a fiber. */
static void take_turn(struct lister *lister, struct task_reader *reader)
{
	struct call_rows *rows = lister->rows;

	do {
		const struct event *event = reader->rest.begin, *end = reader->rest.end;
		struct open_stack *stack = stack_of(lister, reader, event);
		const uint32_t id = event->stack;

		do {
			if (UNLIKELY(!stack || !take_event(lister, stack, event))) {
				rows->failed = true;
				return;
			}
		} while (++event < end && event->stack == id && LIKELY(event->depth));
		reader->rest.begin = event;
	} while (!rows->failed && has_events(reader) && !enters_a_fiber(reader->rest.begin));
}

static void close_reader(struct lister *lister, struct task_reader *reader)
{
	lister->rows->failed |= cursor_has_failed(reader->cursor);
	cursor_close(reader->cursor);
	open_stack_free(&reader->own);
}

static void read_task(struct lister *lister, const struct chunk_range *span)
{
	struct task_reader reader = { .cursor = cursor_open(lister->view, span, 1) };

	if (reader.cursor && has_events(&reader) && !enters_a_fiber(reader.rest.begin))
		take_turn(lister, &reader);
	if (reader.rest.begin != reader.rest.end && ARRAY_PUSH(&lister->parked, reader))
		return;
	lister->rows->failed |= reader.rest.begin != reader.rest.end;
	close_reader(lister, &reader);
}

static void read_parked_tasks(struct lister *lister)
{
	while (lister->parked.count) {
		struct task_reader *first = lister->parked.items;

		if (!lister->rows->failed) {
			FOR_EACH(reader, &lister->parked)
				if (reader->rest.begin->time < first->rest.begin->time)
					first = reader;
			take_turn(lister, first);
		}
		if (lister->rows->failed || first->rest.begin == first->rest.end) {
			close_reader(lister, first);
			*first = lister->parked.items[--lister->parked.count];
		}
	}
}

static void remark_on_unrecorded_calls(const struct table_source *source)
{
	static const char remark[] = "calls that were only counted or unhooked have no rows; "
				     "--table functions has their counts\n";
	struct buffer *notes = source->settings->notes;

	if (trace_unhooked(view_trace(source->view), true)->count &&
	    !strstr(buffer_text(notes), remark))
		buffer_put_text(notes, remark);
}

static int write_calls(struct parquet *parquet, const struct table_source *source,
                       struct error *error)
{
	const size_t function_count = trace_functions(view_trace(source->view))->count;
	struct lister lister = { .view = source->view,
		                 .rows = call_rows_create(parquet, source),
		                 .shift = (uint64_t)source->shift,
		                 .omits_values = source->settings->omits_values,
		                 .functions = calloc(function_count, sizeof(*lister.functions)) };
	span_list spans = { 0 };
	bool is_fine =
		lister.rows && lister.functions && view_spans(source->view, UINT32_MAX, &spans);

	if (is_fine) {
		FOR_EACH(span, &spans)
			if (!lister.rows->failed)
				read_task(&lister, span);
		read_parked_tasks(&lister);
		is_fine = call_rows_finish(lister.rows);
	}
	remark_on_unrecorded_calls(source);
	FOR_EACH(stack, &lister.fibers)
		open_stack_free(stack);
	free(lister.fibers.items);
	map_free(&lister.fiber_positions);
	free(lister.parked.items);
	free(lister.functions);
	buffer_free(&lister.text);
	call_rows_free(lister.rows);
	free(spans.items);
	return is_fine ? 0 : fail_memory(error);
}

const struct table calls_table = { call_columns, CALL_COLUMNS, write_calls };
