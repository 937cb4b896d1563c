#include "analysis/totals.h"

#include "base/parallel.h"
#include "trace/cursor.h"

struct tally {
	uint64_t open_calls;
	struct statistics statistics;
};

/* Each worker has a tally for every function, or task. Pages that it never touches cost nothing. */
struct count {
	struct view *view;
	size_t size;
	bool with_spreads;
	struct tally *tallies[MAX_WORKERS];
};

static struct tally *tallies_of(struct count *count, unsigned worker)
{
	if (!count->tallies[worker])
		count->tallies[worker] = calloc(count->size + 1, sizeof(struct tally));
	return count->tallies[worker];
}

/* Without a branch, since entries and exits come in no order that a CPU can predict. */
static inline void count_plain_event(struct tally *tally, const struct event *event)
{
	uint64_t is_exit = event->kind == EVENT_EXIT,
		 open_calls = tally->open_calls + 1 - 2 * is_exit;

	tally->open_calls = open_calls;
	tally->statistics.calls += is_exit;
	tally->statistics.total += event->total & -(uint64_t)(open_calls == 0);
	tally->statistics.self += event->self & -is_exit;
}

static bool count_functions(void *context, unsigned worker, const struct batch *batch)
{
	struct count *count = context;
	struct tally *tallies = tallies_of(count, worker);
	struct names *names = &count->view->names;
	const bool with_spreads = count->with_spreads;

	for (const struct event *event = batch->begin; tallies && event < batch->end; event++) {
		struct tally *tally = &tallies[namesake_of(names, event->function)];

		if (LIKELY(!event->flags && event->kind != EVENT_GAP && !with_spreads))
			count_plain_event(tally, event);
		else if (event->kind == EVENT_ENTRY)
			tally->open_calls++;
		else if (event->kind == EVENT_EXIT)
			statistics_add(&tally->statistics, event, --tally->open_calls == 0,
			               with_spreads);
	}
	return tallies != NULL;
}

static bool count_tasks(void *context, unsigned worker, const struct batch *batch)
{
	struct tally *tallies = tallies_of(context, worker);

	for (const struct event *event = batch->begin; tallies && event < batch->end; event++)
		if (event->kind == EVENT_EXIT)
			statistics_add(&tallies[event->task].statistics, event, event->depth == 0,
			               false);
	return tallies != NULL;
}

static struct statistics merged(const struct count *count, size_t index)
{
	struct statistics sum = { 0 };

	for (size_t worker = 0; worker < MAX_WORKERS; worker++)
		if (count->tallies[worker])
			statistics_merge(&sum, &count->tallies[worker][index].statistics);
	return sum;
}

static void count_free(struct count *count)
{
	for (size_t worker = 0; worker < MAX_WORKERS; worker++)
		free(count->tallies[worker]);
}

int total_by_function(struct view *view, bool with_spreads, total_list *rows, struct error *error)
{
	struct count count = { .view = view,
		               .size = view->trace->functions.count,
		               .with_spreads = with_spreads };
	int result = read_in_parallel(view, count_functions, &count, error);

	for (uint32_t function = 0; result == 0 && function < count.size; function++) {
		if (view->names.by_function[function].id != function + 1)
			continue;

		struct total_row row = { name_of(&view->names, function)->text, function, NULL,
			                 merged(&count, function), 0 };
		if ((row.statistics.calls || row.statistics.total) && !ARRAY_PUSH(rows, row))
			result = fail_memory(error);
	}
	count_free(&count);
	return result;
}

int total_by_thread(struct view *view, total_list *rows, struct error *error)
{
	struct count count = { .view = view, .size = view->trace->tasks.count };
	struct map positions = { 0 };
	int result = read_in_parallel(view, count_tasks, &count, error);

	for (size_t index = 0; result == 0 && index < count.size; index++) {
		const struct trace_task *task = &view->trace->tasks.items[index];
		struct statistics statistics = merged(&count, index);
		uint64_t position = map_get(&positions, (uint32_t)task->record.tid);

		if (!view_shows_task(view, task))
			continue;
		if (!position &&
		    (!ARRAY_EXTEND(rows, rows->count + 1) ||
		     !map_set(&positions, (uint32_t)task->record.tid, position = rows->count))) {
			result = fail_memory(error);
			break;
		}

		struct total_row *row = &rows->items[position - 1];
		row->parent_tid = row->task ? row->parent_tid : task->record.parent_tid;
		row->name = task->record.name;
		row->task = task;
		statistics_merge(&row->statistics, &statistics);
	}
	map_free(&positions);
	count_free(&count);
	return result;
}
