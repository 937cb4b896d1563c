/*
 * The thread reads the clock at least every thousand calls, which is every few microseconds. Where
 * two readings are much further apart, polls and kernel events tell what happened in between. Each
 * gives a moment: a place in the ring whose time is known. The events between two moments then
 * share the time between them.
 */
#include "consume/untimed.h"

#include "base/units.h"
#include "consume/fast_path.h"
#include "consume/fast_run.h"
#include "consume/frames.h"
#include "consume/stack_lookup.h"

#define ORDINARY_RUN_TIME (40 * MICROSECOND)
#define MIN_STALL (10 * MICROSECOND)

/* A run that takes this long just after an ordinary one has most likely stood still somewhere. */
#define SUDDEN_RUN_TIME (300 * MICROSECOND)

#define FIRST_EVENT_TIME 20.0 /* nanoseconds */

enum {
	EVENTS_AVERAGED = 16 << 10,
};

struct moment {
	uint64_t position;
	uint64_t time;
	uint32_t returned;
	uint64_t stalled_until; /* 0 unless the thread stood still there */
};

/* Whether there is a moment at `end`: the next timed event. */
struct stretch {
	uint64_t end, end_time;
	bool has_end;
};

static const uint8_t *skip_untimed_events(const uint8_t *event, const uint8_t *end)
{
	const ptrdiff_t size = RING_EVENT_SIZE;

	while (end - event >= 4 * size &&
	       is_untimed(tag_at(event) & tag_at(event + size) & tag_at(event + 2 * size) &
	                  tag_at(event + 3 * size)))
		event += 4 * size;
	while (event < end && is_untimed(tag_at(event)))
		event += size;
	return event;
}

static struct stretch find_stretch(const struct drain *drain, uint64_t latest)
{
	const struct consumer *consumer = drain->consumer;
	const struct tick_clock *clock = consumer->shared->clock;

	for (uint64_t end = consumer->tail; end < drain->head;) {
		uint64_t stop = MIN(drain->head, (end | drain->mask) + 1);
		const uint8_t *first = drain->events + (end & drain->mask);
		const uint8_t *event = skip_untimed_events(first, first + (stop - end));

		end += (uint64_t)(event - first);
		if (end == stop)
			continue;

		uint64_t time = tag_at(event) == note_tag(NOTE_WAITED)
		                        ? clock_time_of(clock, sp_at(event))
		                        : time_at(clock, event);
		return (struct stretch){ end, time <= latest ? time : 0, true };
	}
	return (struct stretch){ drain->head, 0, false };
}

static void end_returned_calls(struct nest *nest, uint64_t returned, uint64_t time)
{
	if (!returned || (!find_frame(nest, returned, 0, time) && nest->stack != nest->home))
		return;
	for (size_t depth = stack_position(nest->stack, returned + 1).depth;
	     stack_depth(nest->stack) > depth;) {
		const struct frame *top = nest->stack->top;

		nest->time = MAX(nest->time + MIN_CALL_TIME, time);
		if (is_ordered_frame(nest, top) ||
		    (!(top->tag & (TAG_BY_NAME | TAG_NO_EXIT)) &&
		     (top->sp == returned || function_of_frame(nest, top)->makes_tail_calls)))
			pop_frame(nest, CALL_UNTIMED, NULL);
		else
			close_frames(nest, stack_depth(nest->stack) - 1, CALL_UNWOUND, time);
	}
}

void take_pending_returns(struct consumer *consumer, uint32_t returned)
{
	struct nest *nest = &consumer->nest;
	uint64_t slot = widen_slot(nest->home->high, returned);

	if (is_within(nest->home, slot))
		end_returned_calls(nest, slot, nest->time);
}

/* Returns false if the event makes no sense. */
static bool take_rare_event(struct drain *drain, uint64_t time)
{
	struct consumer *consumer = drain->consumer;
	struct nest *nest = &consumer->nest;
	struct untimed_event event = untimed_event_at(drain, consumer->tail);
	uint64_t returned = widen_slot(nest->home->high, event.returned);
	uint64_t sp = widen_slot(nest->home->high, event.sp);
	uint32_t id = tag_id(event.tag);

	consumer->tail += RING_EVENT_SIZE;
	if (event.tag != (id << TAG_ID_SHIFT | TAG_UNTIMED) ||
	    id >= consumer->shared->planner->functions.count ||
	    (returned && !is_within(nest->home, returned)) || (id && !is_within(nest->home, sp)))
		return false;
	end_returned_calls(nest, returned, nest->time + (time - MIN(nest->time, time)) / 2);
	if (id)
		nest_enter_untimed(nest, sp, id << TAG_ID_SHIFT, time);
	return true;
}

static bool take_events_up_to(struct drain *drain, uint64_t end, uint64_t end_time)
{
	struct consumer *consumer = drain->consumer;
	struct nest *nest = &consumer->nest;

	while (consumer->tail < end) {
		take_untimed_run(drain, end, end_time);

		/* The event after the last one has a turn before it too. */
		uint64_t turns = (end - consumer->tail) / RING_EVENT_SIZE + 1;
		if (consumer->tail < end &&
		    !take_rare_event(drain,
		                     nest->time + (end_time - MIN(nest->time, end_time)) / turns))
			return false;
	}
	return true;
}

/* The next time off the CPU, if it begins before this time. */
static const struct kernel_event *off_cpu_before(const struct consumer *consumer, uint64_t time)
{
	const struct kernel_event *next = kernel_events_left(consumer->kernel_queue)
	                                          ? next_kernel_event(consumer->kernel_queue)
	                                          : NULL;

	return next && next->kind <= KERNEL_PREEMPTED && next->start <= time ? next : NULL;
}

static uint64_t usual_time_to(const struct consumer *consumer, uint64_t position)
{
	double event_time = consumer->untimed.event_time;

	return (uint64_t)((double)(position - consumer->tail) / RING_EVENT_SIZE *
	                  (event_time ? event_time : FIRST_EVENT_TIME));
}

/* The events before a stall and after it are taken to have come at the usual pace. */
static struct moment moment_of_poll(const struct consumer *consumer, const struct poll *poll,
                                    bool is_sure_stall)
{
	const struct kernel_event *off = off_cpu_before(consumer, poll->last);
	struct moment moment = { poll->position, poll->first, poll->returned, 0 };

	if (off && off->end >= poll->first) {
		moment.time = MIN(moment.time, off->start);
		moment.stalled_until = MAX(poll->last, off->end);
	} else if (is_sure_stall || poll->last - poll->first >= MIN_STALL) {
		moment.stalled_until = poll->last;
	}
	/* An earlier time off the CPU may explain why the thread came late. */
	if (moment.stalled_until && !(off && off->end < poll->first))
		moment.time =
			MIN(moment.time, MAX(consumer->nest.time, consumer->untimed.stalled_until) +
		                                 usual_time_to(consumer, poll->position));
	return moment;
}

/* False if none is known yet. A poll that it returns stays in the queue. */
static bool find_moment(const struct drain *drain, const struct stretch *stretch,
                        struct moment *moment, const struct poll **source)
{
	struct consumer *consumer = drain->consumer;
	struct poll_queue *polls = &consumer->polls;
	uint64_t length = stretch->end_time - MIN(consumer->nest.time, stretch->end_time);

	drop_polls_before(polls, consumer->tail);

	const struct poll *poll = nth_poll(polls, 0), *next = nth_poll(polls, 1);
	bool has_poll = poll && poll->position <= stretch->end &&
	                (!stretch->has_end || poll->first < stretch->end_time);
	*source = NULL;
	if (has_poll && (!stretch->has_end || length > ORDINARY_RUN_TIME)) {
		bool is_alone = !next || next->position > stretch->end;

		*moment = moment_of_poll(consumer, poll,
		                         drain->takes_all && !stretch->has_end
		                                 ? is_alone
		                                 : is_alone && consumer->untimed.was_ordinary &&
		                                           length >= SUDDEN_RUN_TIME);
		*source = poll;
		/* The newest poll may yet turn out to be a stall. */
		return stretch->has_end || next || moment->stalled_until;
	}
	*moment = (struct moment){ stretch->end, stretch->end_time, 0, 0 };
	if (!stretch->has_end)
		moment->time = consumer->nest.time + usual_time_to(consumer, stretch->end);
	return stretch->has_end || drain->takes_all;
}

/* Takes the events that come before a time, which is before the moment. */
static bool take_events_until(struct drain *drain, const struct moment *moment, uint64_t until)
{
	struct consumer *consumer = drain->consumer;
	const struct kernel_event *off = off_cpu_before(consumer, until);
	uint64_t now = consumer->nest.time, cut = MAX(off ? off->start : until, now);
	uint64_t resumed = MIN(MAX(off ? off->end : until, cut), moment->time);
	uint64_t count = (moment->position - consumer->tail) / RING_EVENT_SIZE;
	double share = (double)(cut - now) / (double)(cut - now + moment->time - resumed + 1);

	return take_events_up_to(
		drain, consumer->tail + (uint64_t)((double)count * share) * RING_EVENT_SIZE, cut);
}

static enum untimed_outcome reach_moment(struct drain *drain, const struct moment *moment,
                                         uint64_t until)
{
	struct consumer *consumer = drain->consumer;
	struct nest *nest = &consumer->nest;

	if (consumer->untimed.stalled_until) {
		uint64_t resumed = MAX(MIN(consumer->untimed.stalled_until, moment->time),
		                       moment->time - usual_time_to(consumer, moment->position));

		if (resumed > until)
			return UNTIMED_LEFT;
		nest->time = MAX(nest->time, resumed);
		consumer->untimed.stalled_until = 0;
	}
	if (moment->time > until && moment->time > nest->time)
		return take_events_until(drain, moment, until) ? UNTIMED_LEFT : UNTIMED_ABSURD;
	if (!take_events_up_to(drain, moment->position, moment->time))
		return UNTIMED_ABSURD;
	take_pending_returns(consumer, moment->returned);
	consumer->untimed.stalled_until = moment->stalled_until;
	return UNTIMED_TAKEN;
}

static void note_pace(struct untimed_state *state, uint64_t bytes, uint64_t time)
{
	double count = (double)bytes / RING_EVENT_SIZE;

	state->was_ordinary = time <= ORDINARY_RUN_TIME;
	if (state->was_ordinary)
		state->event_time += ((double)time - state->event_time * count) /
		                     (state->event_time ? MAX(EVENTS_AVERAGED, count) : count);
}

enum untimed_outcome take_untimed_events(struct drain *drain, uint64_t until, uint64_t latest)
{
	struct consumer *consumer = drain->consumer;
	const struct stretch stretch = find_stretch(drain, latest);
	const uint64_t first = consumer->tail, start = consumer->nest.time;
	const struct poll *poll;
	struct moment moment;

	if (stretch.end == first)
		return UNTIMED_TAKEN;
	do {
		drain->awaits_time = !find_moment(drain, &stretch, &moment, &poll);
		if (drain->awaits_time)
			return UNTIMED_LEFT;

		/* The newest poll stays, so that later ones can add to its stall. */
		bool may_grow = poll && !stretch.has_end && !nth_poll(&consumer->polls, 1);
		enum untimed_outcome outcome = reach_moment(drain, &moment, until);
		if (outcome != UNTIMED_TAKEN)
			return outcome;
		if (may_grow && consumer->tail == stretch.end)
			return UNTIMED_TAKEN;
		if (poll && poll == nth_poll(&consumer->polls, 0))
			consumer->polls.first++;
	} while (poll);
	if (stretch.has_end)
		note_pace(&consumer->untimed, stretch.end - first,
		          stretch.end_time - MIN(start, stretch.end_time));
	return UNTIMED_TAKEN;
}
