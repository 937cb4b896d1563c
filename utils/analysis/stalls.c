#include "analysis/stalls.h"

#include "analysis/shown_waits.h"
#include "base/units.h"

/* A sleep or a join is as a rule meant to take long, and counts for this many times less. */
#define PATIENCE 16

void explanation_free(struct explanation *explanation)
{
	free(explanation->loops.items);
	free(explanation->requests.items);
	stories_free(&explanation->stories);
	wait_causes_free(&explanation->causes);
}

static int begin(struct view *view, enum subject_kind subject, struct trace_times times,
                 struct explanation *explanation, struct error *error)
{
	*explanation = (struct explanation){ .subject = subject };
	return wait_causes_make(&explanation->causes, view_trace(view), times.first, times.last,
	                        error);
}

static int finish(struct view *view, struct explanation *explanation, struct error *error)
{
	return find_critical_paths(view, &explanation->causes, explanation->requests.items,
	                           explanation->requests.count, &explanation->stories, error);
}

static struct story_request request_within(const struct view *view, uint32_t task, uint64_t from,
                                           uint64_t to)
{
	const struct trace_times times = times_in_range(view, from, to);

	return (struct story_request){ task, times.first, times.last, false };
}

static uint64_t length_of(const struct story_request *request)
{
	return request->to - request->from;
}

int explain_call(struct view *view, const struct event *exit, struct explanation *explanation,
                 struct error *error)
{
	struct story_request request = request_within(view, exit->task, exit->start, exit->time);

	if (begin(view, SUBJECT_CALL, (struct trace_times){ request.from, request.to }, explanation,
	          error) < 0)
		return -1;
	request.leaves_out_own_hooks = true;
	explanation->exit = *exit;
	explanation->exit.values = NULL;
	return ARRAY_PUSH(&explanation->requests, request) ? finish(view, explanation, error)
	                                                   : fail_memory(error);
}

/*
 * Moves *next past the poll with which a turn begins. What follows a loop's last poll is no turn,
 * unless the thread is stuck in it.
 */
static bool next_turn(const struct view *view, const struct wait_causes *causes, uint32_t task,
                      size_t *next, struct story_request *turn)
{
	const wait_list *waits = &causes->index.table.by_task.items[task];

	while (*next < waits->count && !is_loops_poll(causes, task, &waits->items[*next]))
		++*next;
	if (*next + 1 >= waits->count)
		return false;

	const uint64_t from = waits->items[(*next)++].end;
	for (; *next < waits->count; ++*next) {
		const struct wait *wait = &waits->items[*next];
		const bool is_poll = is_loops_poll(causes, task, wait);

		if (is_poll || (wait->flags & WAIT_UNFINISHED)) {
			*turn = request_within(view, task, from, is_poll ? wait->start : wait->end);
			return true;
		}
	}
	return false;
}

struct candidate {
	struct story_request request;
	enum subject_kind subject;
	uint64_t weight;
};

static void consider(struct candidate *best, struct story_request request,
                     enum subject_kind subject, uint64_t patience)
{
	if (length_of(&request) / patience > best->weight)
		*best = (struct candidate){ request, subject, length_of(&request) / patience };
}

static void consider_stalls_of(struct view *view, const struct wait_causes *causes, uint32_t task,
                               struct candidate *best)
{
	struct story_request request;

	for (size_t next = 0; next_turn(view, causes, task, &next, &request);)
		consider(best, request, SUBJECT_TURN, 1);
	FOR_EACH(wait, &causes->index.table.by_task.items[task]) {
		request = request_within(view, task, wait->start, wait->end);
		if (length_of(&request) <= best->weight ||
		    !has_slept_in(&causes->index, task, wait) || is_idling(causes, task, wait))
			continue;

		const enum wait_cause cause = cause_of(causes, task, wait);
		consider(best, request, SUBJECT_WAIT,
		         cause == CAUSE_SLEEP || cause == CAUSE_CHILD || cause == CAUSE_SIGNAL
		                 ? PATIENCE
		                 : 1);
	}
}

int explain_longest_stall(struct view *view, struct explanation *explanation, struct error *error)
{
	struct candidate stall = { 0 }, thread = { 0 };

	if (begin(view, SUBJECT_WAIT, (struct trace_times){ 0, UINT64_MAX }, explanation, error) <
	    0)
		return -1;
	for (uint32_t index = 0; index < trace_tasks(view_trace(view))->count; index++) {
		const struct trace_task *task = view_task(view, index);

		if (!view_shows_task(view, task))
			continue;
		consider_stalls_of(view, &explanation->causes, index, &stall);
		if (task->chunks.count)
			consider(&thread,
			         request_within(view, index, task->record.start,
			                        ARRAY_LAST(&task->chunks).header.last_time),
			         SUBJECT_THREAD, 1);
	}

	/* A program that only computes still waits now and then, for some microseconds. */
	const struct candidate *best =
		stall.weight >= MIN(MILLISECOND, thread.weight / 100) && stall.weight ? &stall
										      : &thread;
	explanation->subject = best->subject;
	if (best->weight && !ARRAY_PUSH(&explanation->requests, best->request))
		return fail_memory(error);
	return finish(view, explanation, error);
}

/* The loop's requests are the last ones, and stay sorted. */
static bool keep_if_long(struct explanation *explanation, struct event_loop *loop, size_t most,
                         struct story_request turn)
{
	if (loop->request_count == most &&
	    length_of(&turn) <= length_of(&ARRAY_LAST(&explanation->requests)))
		return true;
	if (loop->request_count < most && !ARRAY_PUSH(&explanation->requests, turn))
		return false;
	loop->request_count = explanation->requests.count - loop->first_request;

	struct story_request *turns = explanation->requests.items + loop->first_request;
	size_t at = loop->request_count - 1;
	for (; at && length_of(&turns[at - 1]) < length_of(&turn); at--)
		turns[at] = turns[at - 1];
	turns[at] = turn;
	return true;
}

static bool add_loop(struct view *view, uint32_t task, size_t turns_each,
                     struct explanation *explanation)
{
	struct event_loop loop = { task, .first_request = explanation->requests.count };
	struct story_request turn;

	for (size_t next = 0; next_turn(view, &explanation->causes, task, &next, &turn);) {
		if (!length_of(&turn))
			continue;
		loop.turns++;
		loop.busy += length_of(&turn);
		if (!keep_if_long(explanation, &loop, turns_each, turn))
			return false;
	}
	while (loop.request_count &&
	       length_of(&ARRAY_LAST(&explanation->requests)) <
	               length_of(&explanation->requests.items[loop.first_request]) / FAR_SHORTER)
		loop.request_count = --explanation->requests.count - loop.first_request;
	return !loop.turns || ARRAY_PUSH(&explanation->loops, loop);
}

static int longest_turn_first(const void *left_loop, const void *right_loop, void *requests)
{
	const struct event_loop *left = left_loop, *right = right_loop;
	const struct story_request *turns = requests;
	const int order = COMPARE(length_of(&turns[right->first_request]),
	                          length_of(&turns[left->first_request]));

	return order ? order : COMPARE(left->task, right->task);
}

int explain_turns(struct view *view, size_t turns_each, struct explanation *explanation,
                  struct error *error)
{
	if (begin(view, SUBJECT_TURN, (struct trace_times){ 0, UINT64_MAX }, explanation, error) <
	    0)
		return -1;
	explanation->lists_loops = true;
	for (uint32_t task = 0; task < trace_tasks(view_trace(view))->count; task++)
		if (view_shows_task(view, view_task(view, task)) &&
		    !add_loop(view, task, turns_each, explanation))
			return fail_memory(error);
	if (explanation->loops.count)
		qsort_r(explanation->loops.items, explanation->loops.count,
		        sizeof(struct event_loop), longest_turn_first, explanation->requests.items);
	return finish(view, explanation, error);
}
