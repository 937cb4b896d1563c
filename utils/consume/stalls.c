#include "consume/stalls.h"

#include "consume/fast_run.h"

enum {
	MAX_OLDER_CALLS = 64,
	MAX_PATH_LENGTH = 256,
	MAX_THREAD_SAMPLES = 4096,
};

static uint32_t returned_at(const struct drain *drain, uint64_t position, struct ring_place end)
{
	return position == end.position ? end.returned : untimed_event_at(drain, position).returned;
}

struct ring_place outermost_place(const struct drain *drain, struct ring_place end)
{
	const struct nest *nest = &drain->consumer->nest;
	struct ring_place place = { drain->consumer->tail, 0 };
	uint64_t highest = runs_at_home(nest) ? nest->stack->top->sp - 1 : 0;

	for (uint64_t at = place.position; at <= end.position; at += RING_EVENT_SIZE) {
		uint32_t returned = returned_at(drain, at, end);
		uint64_t slot = widen_slot(nest->home->high, returned);

		if (slot > highest) {
			highest = slot;
			place = (struct ring_place){ at, returned };
		}
	}
	return place;
}

/* The innermost open calls, as the events are followed without being taken. */
struct path {
	struct followed_call {
		uint64_t sp, hash; /* that of its function and all its callers' */
		uint32_t function;
	} steps[MAX_PATH_LENGTH];
	size_t length;
};

static void extend_path(struct path *path, uint64_t sp, uint32_t function)
{
	uint64_t callers = path->length ? path->steps[path->length - 1].hash : 0;

	path->steps[path->length++] =
		(struct followed_call){ sp, mixed_hash(callers, function), function };
}

struct turn_search {
	struct turns turns;
	struct path path;
	const struct function_table *functions;
	uint32_t function;
	uint64_t hash;
};

/* Returns whether it is one of the function's. */
static bool consider_turn(struct turn_search *search, struct ring_place place)
{
	const struct followed_call *innermost = &search->path.steps[search->path.length - 1];
	struct turns *turns = &search->turns;

	if (search->function == ANY_LIBRARY_CALL
	            ? innermost->function >= search->functions->count ||
	                      !search->functions->items[innermost->function].is_library_call
	            : innermost->function != search->function)
		return false;
	if (!turns->count++) {
		turns->first = place;
		search->hash = innermost->hash;
	}
	turns->last = place;
	turns->has_one_path &= innermost->hash == search->hash;
	return true;
}

struct turns find_turns(const struct drain *drain, struct ring_place end, uint32_t function)
{
	const struct nest *nest = &drain->consumer->nest;
	const size_t depth = stack_depth(nest->stack);
	struct turn_search search = { .turns.has_one_path = true,
		                      .functions = &drain->consumer->shared->planner->functions,
		                      .function = function };
	struct path *path = &search.path;
	struct turns *turns = &search.turns;

	if (!runs_at_home(nest) || !depth)
		return (struct turns){ 0 };
	for (size_t at = depth - MIN(depth, MAX_OLDER_CALLS) + 1; at <= depth; at++)
		extend_path(path, nest->stack->frames[at].sp, tag_id(nest->stack->frames[at].tag));
	turns->is_at_end = turns->is_at_start =
		consider_turn(&search, (struct ring_place){ drain->consumer->tail, 0 });
	for (uint64_t at = drain->consumer->tail;; at += RING_EVENT_SIZE) {
		const uint32_t returned = returned_at(drain, at, end);
		const uint64_t slot = widen_slot(nest->home->high, returned);
		const size_t length = path->length;

		while (path->length && path->steps[path->length - 1].sp <= slot)
			path->length--;
		if (!path->length || path->length == MAX_PATH_LENGTH)
			return (struct turns){ 0 };
		if (path->length < length)
			turns->is_at_end =
				consider_turn(&search, (struct ring_place){ at, returned });
		if (at >= end.position)
			return *turns;

		const struct untimed_event event = untimed_event_at(drain, at);
		if (!tag_id(event.tag))
			continue;
		extend_path(path, widen_slot(nest->home->high, event.sp), tag_id(event.tag));
		turns->is_at_end =
			consider_turn(&search, (struct ring_place){ at + RING_EVENT_SIZE, 0 });
	}
}

void note_sample(struct consumer *consumer, uint64_t time, uint32_t function)
{
	thread_samples *samples = &consumer->samples;
	size_t passed = 0;

	while (passed < samples->count && samples->items[passed].time <= consumer->nest.time)
		passed++;
	if (passed) {
		samples->count -= passed;
		memmove(samples->items, samples->items + passed,
		        samples->count * sizeof(*samples->items));
	}
	/* So many come only from a long stall, whose end matters more than its middle. */
	samples->count -= samples->count == MAX_THREAD_SAMPLES;
	if (!ARRAY_PUSH(samples, (struct thread_sample){ time, function }))
		consumer->shared->diagnostics->is_out_of_memory = true;
}

bool find_sampled_stall(const struct consumer *consumer, uint64_t from, uint64_t to,
                        struct sampled_stall *stall)
{
	*stall = (struct sampled_stall){ 0 };
	FOR_EACH(sample, &consumer->samples) {
		if (sample->time <= from)
			continue;
		if (sample->time >= to ||
		    (sample->function != stall->function && stall->last > stall->first))
			break;
		if (sample->function != stall->function || !sample->function)
			*stall = (struct sampled_stall){ sample->function, sample->time, 0 };
		stall->last = sample->time;
	}
	return stall->last > stall->first;
}
