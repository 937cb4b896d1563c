#include "analysis/waits.h"

#include "base/parallel.h"
#include "read/cursor.h"

struct stack_period {
	uint64_t stack; /* as stack_of() gives it */
	struct off_cpu_period period;
	struct off_cpu_time before; /* the sum of all earlier periods in the list */
};

struct dealing {
	const struct trace *trace;
	size_t *first_periods;    /* by task: its position in `stacks` */
	_Atomic uint64_t *stacks; /* for each period of each task; 0 outside all calls */
	struct {
		_Alignas(64) uint64_t start, time;
	} outermost[MAX_WORKERS];
};

/* A fiber may move between threads, while each thread has a stack of its own. */
static uint64_t stack_of(const struct event *event)
{
	return event->stack ? event->stack : (1ULL << 32) + event->task;
}

static void deal(struct dealing *dealing, const struct event *exit, uint64_t from, uint64_t to,
                 bool is_certain)
{
	const struct off_cpu_period *first;
	size_t count =
		from < to ? off_cpu_periods(dealing->trace, exit->task, from, to, &first) : 0;

	for (size_t i = 0; i < count; i++) {
		size_t position =
			(size_t)(first + i -
		                 trace_task(dealing->trace, exit->task)->off_cpu_periods.items);
		_Atomic uint64_t *place =
			&dealing->stacks[dealing->first_periods[exit->task] + position];

		if (is_certain)
			*place = stack_of(exit);
		else
			atomic_compare_exchange_strong(place, &(uint64_t){ 0 }, stack_of(exit));
	}
}

/*
 * A stack runs while its outermost call is open. If a filter of the recorder held that call back,
 * the stack also counts as running before, whenever no other stack was.
 */
static bool deal_batch(void *context, unsigned worker, const struct batch *batch)
{
	struct dealing *dealing = context;
	__typeof__(&dealing->outermost[0]) entry = &dealing->outermost[worker];

	for (const struct event *event = batch->begin; event < batch->end; event++) {
		if (LIKELY(event->depth))
			continue;
		if (event->kind == EVENT_ENTRY) {
			entry->start = event->flags & EVENT_REOPENED ? event->time : event->start;
			entry->time = event->time;
		} else if (event->kind == EVENT_EXIT) {
			deal(dealing, event, entry->start, entry->time, false);
			deal(dealing, event, entry->time, event->time, true);
		}
	}
	return true;
}

static int by_stack_and_time(const void *left_period, const void *right_period)
{
	const struct stack_period *left = left_period, *right = right_period;

	return left->stack != right->stack ? COMPARE(left->stack, right->stack)
	                                   : COMPARE(left->period.end, right->period.end);
}

static void add_time(struct off_cpu_time *sum, const struct off_cpu_period *period, uint64_t until)
{
	*(period->was_preempted ? &sum->preempted : &sum->blocked) += until - period->start;
}

static bool list_by_stack(struct waits *waits, const struct dealing *dealing)
{
	const _Atomic uint64_t *stack = dealing->stacks;
	struct off_cpu_time sum = { 0 };

	FOR_EACH(task, trace_tasks(dealing->trace))
		FOR_EACH(period, &task->off_cpu_periods)
			if (!ARRAY_PUSH(
				    &waits->periods,
				    (struct stack_period){ .stack = *stack++, .period = *period }))
				return false;
	if (!ARRAY_PUSH(&waits->periods, (struct stack_period){ .stack = UINT64_MAX }))
		return false;
	ARRAY_SORT(&waits->periods, by_stack_and_time);
	FOR_EACH(item, &waits->periods) {
		item->before = sum;
		add_time(&sum, &item->period, item->period.end);
	}
	return true;
}

static void deal_to_own_stacks(struct dealing *dealing)
{
	for (uint32_t task = 0; task < trace_tasks(dealing->trace)->count; task++)
		for (size_t i = dealing->first_periods[task]; i < dealing->first_periods[task + 1];
		     i++)
			dealing->stacks[i] = stack_of(&(struct event){ .task = task });
}

static int load(struct waits *waits, const struct view *view, bool has_fibers, struct error *error)
{
	const struct trace *trace = view_trace(view);
	AUTO_FREE struct view *whole = view_variant(view, VIEW_ALL_CALLS);

	*waits = (struct waits){ .view = view };
	if (off_cpu_load(view_trace(view), error) < 0)
		return -1;

	AUTO_FREE size_t *firsts = calloc(trace_tasks(trace)->count + 1, sizeof(*firsts));
	for (size_t task = 0; firsts && task < trace_tasks(trace)->count; task++)
		firsts[task + 1] = firsts[task] + trace_task(trace, task)->off_cpu_periods.count;

	AUTO_FREE _Atomic uint64_t *stacks =
		firsts ? calloc(firsts[trace_tasks(trace)->count] + 1, sizeof(*stacks)) : NULL;
	struct dealing dealing = { .trace = trace, .first_periods = firsts, .stacks = stacks };
	if (!stacks || !whole)
		return fail_memory(error);
	if (!has_fibers)
		deal_to_own_stacks(&dealing);
	else if (read_digested(whole, &(struct digest_request){ .shortest = UINT64_MAX },
	                       deal_batch, &dealing, error) < 0)
		return -1;
	return list_by_stack(waits, &dealing) ? 0 : fail_memory(error);
}

int waits_load(struct waits *waits, const struct view *view, struct error *error)
{
	return load(waits, view, true, error);
}

int waits_load_without_fibers(struct waits *waits, const struct view *view, struct error *error)
{
	return load(waits, view, false, error);
}

void waits_free(struct waits *waits)
{
	free(waits->periods.items);
	*waits = (struct waits){ 0 };
}

static bool is_over(const struct stack_period *item, uint64_t stack, uint64_t time)
{
	return item->stack != stack ? item->stack < stack : item->period.end <= time;
}

static bool has_begun(const struct stack_period *item, uint64_t stack, uint64_t time)
{
	return item->stack == stack && item->period.start < time;
}

/*
 * Returns the stack's time off the CPU up to `time`. Leaves in *next the first period that has not
 * ended by then.
 */
static struct off_cpu_time time_until(const struct waits *waits, uint64_t stack, uint64_t time,
                                      size_t *next)
{
	const struct stack_period *items = waits->periods.items;

	if (UNLIKELY(is_over(&items[*next], stack, time) ||
	             (*next && !is_over(&items[*next - 1], stack, time))))
		*next = PARTITION_POINT(item, &waits->periods, is_over(item, stack, time));

	struct off_cpu_time sum = items[*next].before;
	if (has_begun(&items[*next], stack, time))
		add_time(&sum, &items[*next].period, time);
	return sum;
}

static uint64_t start_of(const struct waits *waits, const struct event *exit)
{
	return MIN(MAX(exit->start, view_settings(waits->view)->from), exit->time);
}

struct waited waits_of_call(const struct waits *waits, const struct event *exit, size_t *hint)
{
	struct off_cpu_time first = time_until(waits, stack_of(exit), start_of(waits, exit), hint);
	size_t earlier = *hint;
	struct off_cpu_time last = time_until(waits, stack_of(exit), exit->time, hint);
	uint64_t blocked = MIN(last.blocked - first.blocked, exit->total);

	return (struct waited){ blocked,
		                MIN(last.preempted - first.preempted, exit->total - blocked),
		                *hint - earlier };
}

void cpus_of_call(const struct waits *waits, const struct event *exit, cpu_set_t *cpus)
{
	const struct trace_task *task = view_task(waits->view, exit->task);
	uint64_t stack = stack_of(exit), start = start_of(waits, exit);
	size_t earlier = PARTITION_POINT(period, &task->off_cpu_periods, period->end <= start);
	size_t next = 0;

	if (earlier)
		CPU_SET(task->off_cpu_periods.items[earlier - 1].cpu, cpus);
	time_until(waits, stack, start, &next);
	for (const struct stack_period *item = &waits->periods.items[next];
	     item->stack == stack && item->period.end <= exit->time; item++)
		CPU_SET(item->period.cpu, cpus);
}
