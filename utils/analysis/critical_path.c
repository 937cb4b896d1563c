/*
 * First the waits and the context switches alone divide the time into steps. Then the calls give
 * each step its paths, by which the steps are merged into parts, and each part its functions.
 */
#include "analysis/critical_path.h"

#include "analysis/call_lookup.h"
#include "read/off_cpu.h"

enum {
	LONGEST_CHAIN = 32,
	PLACE_SAMPLES = 5, /* of a whole, whose common calls are its path */
};

struct step {
	struct part part; /* its parent is a step */
	uint64_t from, to;
	uint32_t chain;  /* how many waits lead here */
	uint32_t merged; /* the part that it belongs to */
};

struct inquiry {
	const struct wait_causes *causes;
	const struct waker_index *index;
	ARRAY(struct step) steps;
	struct stories *stories;
	bool failed;
};

/* A stretch of a thread, which explains all or a part of the step `parent`. */
struct window {
	uint32_t task, parent;
	uint64_t from, to;
};

static uint32_t add_step(struct inquiry *inquiry, enum part_kind kind, struct window window)
{
	const struct step step = { { kind, window.parent, .task = window.task },
		                   window.from,
		                   window.to,
		                   .chain = inquiry->steps.items[window.parent].chain + 1 };

	if (window.from >= window.to)
		return 0;
	inquiry->failed |= inquiry->steps.count >= UINT32_MAX || !ARRAY_PUSH(&inquiry->steps, step);
	return inquiry->failed ? 0 : (uint32_t)inquiry->steps.count - 1;
}

static struct window between(struct window window, uint64_t from, uint64_t to)
{
	return (struct window){ window.task, window.parent, MAX(from, window.from),
		                MIN(to, window.to) };
}

static void divide_running_time(struct inquiry *inquiry, struct window window)
{
	const struct off_cpu_period *periods = NULL;
	const size_t count = inquiry->index->knows_switches && window.from < window.to
	                             ? off_cpu_periods(inquiry->index->trace, window.task,
	                                               window.from, window.to, &periods)
	                             : 0;
	uint64_t time = window.from;

	for (size_t i = 0; i < count; time = periods[i++].end) {
		add_step(inquiry, PART_RUNNING, between(window, time, periods[i].start));
		add_step(inquiry, periods[i].was_preempted ? PART_PREEMPTED : PART_ASLEEP,
		         between(window, periods[i].start, periods[i].end));
	}
	add_step(inquiry, PART_RUNNING, between(window, time, window.to));
}

static bool is_in_chain(const struct inquiry *inquiry, uint32_t step, uint32_t task)
{
	for (; step; step = inquiry->steps.items[step].part.parent)
		if (inquiry->steps.items[step].part.kind == PART_WAIT &&
		    inquiry->steps.items[step].part.task == task)
			return true;
	return false;
}

/*
 * A lock may pass through many threads before it comes to ours. Each of these is a waker of our own
 * wait, and not one more link of a chain.
 */
static void add_wait(struct inquiry *inquiry, struct window window, const struct wait *wait)
{
	const struct part parent = inquiry->steps.items[window.parent].part;
	const struct waker waker = find_waker(inquiry->index, window.task, wait);
	const enum wait_cause cause = cause_of(inquiry->causes, window.task, wait);
	const bool is_passed_on = parent.kind == PART_WAIT && cause == CAUSE_LOCK &&
	                          waker.kind == WAKER_CALL && parent.wait->object == wait->object &&
	                          waker.task != parent.task;
	const uint32_t at = add_step(
		inquiry, PART_WAIT,
		is_passed_on ? (struct window){ parent.task, parent.parent, window.from, window.to }
			     : window);

	if (!at)
		return;

	struct part *part = &inquiry->steps.items[at].part;
	part->wait = is_passed_on ? parent.wait : wait;
	part->cause = cause;
	part->waker = waker;
	part->count = !is_passed_on;
	part->bytes = bytes_moved_by(wait);
}

/* Before a task began, there was the program that it replaced, or the thread that started it. */
static uint32_t predecessor_of(const struct waker_index *index, uint32_t task)
{
	const struct task_record *record = &trace_task(index->trace, task)->record;
	uint32_t earlier = task_with_tid(index, record->tid, record->start - 1);

	if (earlier == NO_TASK)
		earlier = task_with_tid(index, record->parent_tid, record->start);
	return earlier < task ? earlier : NO_TASK;
}

static void divide_window(struct inquiry *inquiry, struct window window)
{
	const wait_list *waits = &inquiry->index->table.by_task.items[window.task];
	uint64_t time = window.from;

	for (size_t i = first_wait_after(waits, time);
	     i < waits->count && waits->items[i].start < window.to; i++) {
		const struct wait *wait = &waits->items[i];

		if (!has_slept_in(inquiry->index, window.task, wait))
			continue;
		divide_running_time(inquiry, between(window, time, wait->start));
		add_wait(inquiry, between(window, wait->start, wait->end), wait);
		time = wait->end;
	}
	divide_running_time(inquiry, between(window, time, window.to));
}

static void follow_thread(struct inquiry *inquiry, struct window window)
{
	while (window.from < window.to) {
		const uint64_t start = trace_task(inquiry->index->trace, window.task)->record.start;
		const uint32_t earlier =
			start > window.from ? predecessor_of(inquiry->index, window.task) : NO_TASK;

		divide_window(inquiry, between(window, start, window.to));
		window = between(window, window.from, start);
		if (earlier == NO_TASK || is_in_chain(inquiry, window.parent, earlier)) {
			add_step(inquiry, PART_UNFOLLOWED, window);
			return;
		}
		window.task = earlier;
	}
}

static void follow_waker(struct inquiry *inquiry, uint32_t at)
{
	const struct step step = inquiry->steps.items[at];
	const struct waker *waker = &step.part.waker;
	const struct window window = { waker->task, at, step.from, MIN(waker->time, step.to) };

	add_step(inquiry, PART_WAKING_UP,
	         (struct window){ step.part.task, at, MAX(window.to, step.from), step.to });
	if (is_in_chain(inquiry, at, waker->task))
		add_step(inquiry, waker->kind == WAKER_HOLDER ? PART_DEADLOCK : PART_UNFOLLOWED,
		         window);
	else if (step.chain > LONGEST_CHAIN)
		add_step(inquiry, PART_UNFOLLOWED, window);
	else
		follow_thread(inquiry, window);
}

static bool ask_for_paths(struct step *step, uint32_t samples[PLACE_SAMPLES], path_queries *queries)
{
	struct part *part = &step->part;
	const struct wait *release = part->waker.call;
	bool is_fine = true;

	for (unsigned i = 0; part->kind == PART_WHOLE && i < PLACE_SAMPLES; i++)
		is_fine &= ARRAY_PUSH(
			queries,
			(struct path_query){ part->task,
		                             step->from + (step->to - step->from) /
		                                                  (PLACE_SAMPLES + 1) * (i + 1),
		                             &samples[i] });
	if (part->kind == PART_WAIT || part->kind == PART_ASLEEP)
		is_fine &= ARRAY_PUSH(queries, (struct path_query){ part->task,
		                                                    middle_of(step->from, step->to),
		                                                    &part->path });
	if (release)
		is_fine &= ARRAY_PUSH(queries,
		                      (struct path_query){ part->waker.task,
		                                           middle_of(release->start, release->end),
		                                           &part->waker_path });
	return is_fine;
}

static bool find_step_paths(struct inquiry *inquiry, struct view *view, size_t whole_count)
{
	AUTO_FREE uint32_t(*samples)[PLACE_SAMPLES] = calloc(whole_count + 1, sizeof(*samples));
	struct path_table *paths = &inquiry->stories->paths;
	path_queries queries = { 0 };
	bool is_fine = samples != NULL;

	for (size_t at = 1; is_fine && at < inquiry->steps.count; at++)
		is_fine = ask_for_paths(&inquiry->steps.items[at], samples[MIN(at, whole_count)],
		                        &queries);
	is_fine = is_fine && find_paths(view, &queries, paths);
	for (size_t at = 1; is_fine && at <= whole_count; at++) {
		uint32_t *path = &inquiry->steps.items[at].part.path;

		*path = samples[at][0];
		for (unsigned i = 1; i < PLACE_SAMPLES; i++)
			*path = common_path(paths, *path, samples[at][i]);
	}
	free(queries.items);
	return is_fine;
}

static uint64_t merging_key(const struct inquiry *inquiry, const struct part *part)
{
	const struct wait_object *object =
		part->wait ? awaited_object(inquiry->index, part->task, part->wait) : NULL;
	const uint64_t fields[] = {
		part->parent,
		part->kind,
		part->task,
		part->function,
		part->path,
		/* A condition has several futexes. */
		object && part->cause != CAUSE_CONDITION ? (uintptr_t)object : 0,
		part->wait ? part->wait->operation << 8 | part->wait->flags << 1 |
				     (part->wait->result < 0 && !is_gil(object))
			   : 0,
		part->waker.kind,
		part->waker.task,
		part->waker_path,
	};
	uint64_t key = 0;

	for (size_t i = 0; i < COUNT_OF(fields); i++)
		key = mixed_hash(key + i, fields[i]);
	return key;
}

/* Returns the part's position, or 0 when memory runs out. */
static uint32_t merge_part(struct inquiry *inquiry, struct map *positions, const struct part *part)
{
	struct stories *stories = inquiry->stories;
	const uint64_t key = merging_key(inquiry, part);
	const uint32_t at = part->kind == PART_WHOLE ? 0 : (uint32_t)map_get(positions, key);

	if (!at) {
		inquiry->failed |= !ARRAY_PUSH(&stories->parts, *part) ||
		                   !map_set(positions, key, stories->parts.count - 1);
		return inquiry->failed ? 0 : (uint32_t)stories->parts.count - 1;
	}
	stories->parts.items[at].time += part->time;
	stories->parts.items[at].count += part->count;
	stories->parts.items[at].bytes += part->bytes;
	stories->parts.items[at].waker.is_guess |= part->waker.is_guess;
	return at;
}

/* A running part starts with all its time, as outside the traced functions, and gives it to these.
 */
static void divide_among_functions(struct inquiry *inquiry, const struct map *times,
                                   const struct story_request *requests, struct map *positions)
{
	for (size_t i = 0; i < times->capacity && !inquiry->failed; i++) {
		const struct map_slot *slot = &times->slots[i];

		if (!slot->value)
			continue;

		struct part *running = &inquiry->stories->parts.items[slot->key >> 32];
		struct part part = *running;
		const bool is_hooks = (uint32_t)slot->key == IN_THE_HOOKS;

		part.kind = is_hooks ? PART_HOOKS : PART_RUNNING;
		part.function = is_hooks ? 0 : (uint32_t)slot->key;
		part.time = MIN(slot->value, running->time);
		running->time -= part.time;
		if (!is_hooks || inquiry->stories->parts.items[part.parent].kind != PART_WHOLE ||
		    !requests[part.parent - 1].leaves_out_own_hooks)
			merge_part(inquiry, positions, &part);
	}
}

static void merge_steps(struct inquiry *inquiry, struct view *view,
                        const struct story_request *requests)
{
	struct map positions = { 0 }, times = { 0 };
	stretch_list stretches = { 0 };

	for (size_t at = 1; at < inquiry->steps.count && !inquiry->failed; at++) {
		struct step *step = &inquiry->steps.items[at];
		struct part part = step->part;

		part.parent = inquiry->steps.items[part.parent].merged;
		part.count += part.kind != PART_WAIT;
		part.time = part.kind == PART_WHOLE || is_thread(&part.waker)
		                    ? 0
		                    : step->to - step->from;
		step->merged = merge_part(inquiry, &positions, &part);
		if (part.kind == PART_RUNNING)
			inquiry->failed |=
				!ARRAY_PUSH(&stretches, (struct stretch){ part.task, step->merged,
			                                                  step->from, step->to });
	}
	inquiry->failed = inquiry->failed || !find_self_times(view, &stretches, &times);
	divide_among_functions(inquiry, &times, requests, &positions);
	map_free(&positions);
	map_free(&times);
	free(stretches.items);
}

static int shortest_first(const void *left, const void *right, void *parts)
{
	const uint32_t one = *(const uint32_t *)left, other = *(const uint32_t *)right;
	const struct part *items = parts;

	return items[one].time != items[other].time ? COMPARE(items[one].time, items[other].time)
	                                            : COMPARE(other, one);
}

/* A part comes after its parent. */
static bool link_parts(struct stories *stories)
{
	struct part *parts = stories->parts.items;
	const size_t count = stories->parts.count;
	AUTO_FREE uint32_t *order = calloc(count, sizeof(*order));

	if (!order)
		return false;
	for (size_t at = count; at-- > 1;) {
		parts[parts[at].parent].time += parts[at].time;
		order[at] = (uint32_t)at;
	}
	qsort_r(order, count, sizeof(*order), shortest_first, parts);
	for (size_t i = 0; i < count; i++) {
		struct part *part = &parts[order[i]];

		if (part->time && part->parent) {
			part->next_sibling = parts[part->parent].first_child;
			parts[part->parent].first_child = order[i];
		}
	}
	return true;
}

int find_critical_paths(struct view *view, const struct wait_causes *causes,
                        const struct story_request *requests, size_t count, struct stories *stories,
                        struct error *error)
{
	AUTO_FREE struct view *all = view_variant(view, VIEW_ALL_CALLS | VIEW_FROM_START |
	                                                        VIEW_TO_END | VIEW_NO_PROGRESS);
	struct inquiry inquiry = { causes, &causes->index, .stories = stories };

	*stories = (struct stories){ 0 };
	inquiry.failed = !all || !ARRAY_EXTEND(&stories->parts, 1) ||
	                 !ARRAY_EXTEND(&inquiry.steps, count + 1);
	for (uint32_t i = 0; i < count && !inquiry.failed; i++) {
		const struct story_request *request = &requests[i];

		inquiry.steps.items[i + 1] = (struct step){
			{ PART_WHOLE, .task = request->task }, request->from, request->to, 0, 0
		};
		follow_thread(&inquiry,
		              (struct window){ request->task, i + 1, request->from, request->to });
	}
	for (uint32_t at = 1; at < inquiry.steps.count && !inquiry.failed; at++)
		if (is_thread(&inquiry.steps.items[at].part.waker))
			follow_waker(&inquiry, at);
	inquiry.failed = inquiry.failed || !find_step_paths(&inquiry, all, count);
	merge_steps(&inquiry, all, requests);
	free(inquiry.steps.items);
	return !inquiry.failed && link_parts(stories) ? 0 : fail_memory(error);
}

void stories_free(struct stories *stories)
{
	free(stories->parts.items);
	path_table_free(&stories->paths);
}
