/*
 * The thread reads the clock at least every thousand calls, which is every few microseconds. Where
 * two readings are much further apart, polls and samples tell what happened in between. Each gives
 * a moment: a place in the ring whose time is known. The events between two moments then share the
 * time between them. Time that they cannot explain goes to the call that is open all the while.
 */
#include "consume/untimed.h"

#include "base/units.h"
#include "consume/fast_path.h"
#include "consume/fast_run.h"
#include "consume/frames.h"
#include "consume/stack_lookup.h"
#include "consume/stalls.h"

#define ORDINARY_RUN_TIME (40 * MICROSECOND)
#define MIN_STALL (10 * MICROSECOND)

/* The events before a stall wait for its end, unless it is seen to last this long. */
#define LONG_STALL (10 * MILLISECOND)

#define FIRST_EVENT_TIME 20.0 /* nanoseconds */

enum {
	EVENTS_AVERAGED = 16 << 10,
	MAX_SLOWDOWN = 4, /* of the usual pace, that needs no explanation */

	/* A stall may have gone on unseen, before and after, so many times as long as it was seen.
	 */
	REACH_PER_SEEN = 4,

	EVENTS_LOOKED_AHEAD = 32,
	MAX_SLOW_EVENTS_AHEAD = 3,
};

struct moment {
	struct ring_place place;
	uint64_t time;
	struct stall stall; /* all zero unless the thread stood still there */
	bool may_be_late;   /* the thread may have died there long before */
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
	if (!returned || (!find_frame(nest, returned, 0, time) && !runs_at_home(nest)))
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
		end_returned_calls(nest, slot, MAX(nest->time, consumer->untimed.stall.until));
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

/* The periods off the CPU that belong between two times. */
struct time_off {
	uint64_t length; /* as far as it lies between them */
	uint64_t start, end;
	bool has_wait;
};

/* A period belongs where its middle is. With `may_overlap`, any part of it will do. */
static struct time_off time_off_between(const struct consumer *consumer, uint64_t from, uint64_t to,
                                        bool may_overlap)
{
	struct time_off off = { .start = UINT64_MAX };

	for (size_t i = 0; i < kernel_events_left(consumer->kernel_queue); i++) {
		const struct kernel_event *event = next_kernel_event(consumer->kernel_queue) + i;
		uint64_t middle = event->start + (event->end - event->start) / 2;

		if (event->start > to)
			break;
		if (event->kind > KERNEL_PREEMPTED ||
		    (may_overlap ? event->end < from : middle <= from || middle > to))
			continue;
		off.length += MIN(event->end, to) - MAX(event->start, from);
		off.start = MIN(off.start, event->start);
		off.end = event->end;
		off.has_wait |= event->kind == KERNEL_BLOCKED;
	}
	return off;
}

/* What lies between a time, at which the thread was at the tail, and a moment. */
struct interval {
	uint64_t count; /* of events */
	uint64_t length, on_cpu;
	uint64_t usual; /* the time of so many events at the usual pace, or `on_cpu` if that is less
	                 */
	struct time_off off;
};

static uint64_t usual_time_of(const struct consumer *consumer, uint64_t count)
{
	double event_time = consumer->untimed.event_time;

	return (uint64_t)((double)count * (event_time ? event_time : FIRST_EVENT_TIME));
}

static struct interval interval_to(const struct consumer *consumer, uint64_t from,
                                   const struct moment *moment)
{
	struct interval interval = {
		.count = (moment->place.position - consumer->tail) / RING_EVENT_SIZE,
		.length = moment->time - MIN(from, moment->time),
		.off = time_off_between(consumer, from, moment->time, false),
	};

	interval.on_cpu = interval.length - MIN(interval.off.length, interval.length);
	interval.usual = MIN(usual_time_of(consumer, interval.count), interval.on_cpu);
	return interval;
}

static bool is_overlong(const struct interval *interval)
{
	return interval->on_cpu > ORDINARY_RUN_TIME + MAX(interval->count * SLOW_EVENT_TIME,
	                                                  interval->usual * MAX_SLOWDOWN);
}

/* The part of an interval that goes to a stall at one of its ends: all that is unusual, or none. */
static uint64_t time_within_reach(const struct interval *interval, uint64_t reach)
{
	uint64_t excess = interval->on_cpu - interval->usual;

	/* A thread is most likely pre-empted where it has run longest. */
	if (excess > reach || interval->off.has_wait ||
	    (interval->off.end && excess <= interval->usual))
		return 0;
	return interval->length - interval->usual;
}

/* The thread was seen at this place at both times. */
static struct moment moment_at(const struct consumer *consumer, struct ring_place place,
                               uint64_t first, uint64_t last)
{
	const struct time_off off = time_off_between(consumer, first, last, true);
	const uint64_t on_cpu = last - first - MIN(off.length, last - first);
	struct moment moment = { place, .time = MIN(first, off.start) };

	if (off.end || on_cpu >= MIN_STALL)
		moment.stall = (struct stall){ MAX(last, off.end),
			                       ORDINARY_RUN_TIME + on_cpu * REACH_PER_SEEN };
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

	const struct poll *poll = nth_poll(polls, 0);
	*source = NULL;
	if (poll && poll->position <= stretch->end &&
	    (!stretch->has_end ||
	     (length > ORDINARY_RUN_TIME && poll->first < stretch->end_time))) {
		bool is_newest = !stretch->has_end && !nth_poll(polls, 1);

		*source = poll;
		*moment = moment_at(consumer, (struct ring_place){ poll->position, poll->returned },
		                    poll->first, poll->last);
		moment->may_be_late = is_newest && drain->takes_all;
		return !is_newest || drain->takes_all || poll->last - poll->first >= LONG_STALL;
	}
	*moment = (struct moment){ { stretch->end, 0 }, .time = stretch->end_time };
	if (!stretch->has_end)
		moment->time =
			MAX(consumer->nest.time, consumer->untimed.stall.until) +
			usual_time_of(consumer, (stretch->end - consumer->tail) / RING_EVENT_SIZE);
	return stretch->has_end || drain->takes_all;
}

/* A thread times its calls for a while after slow ones. These show whether all have become slow. */
static bool stays_slow(const struct drain *drain, const struct stretch *stretch)
{
	uint64_t end =
		MIN(drain->head, stretch->end + (uint64_t)EVENTS_LOOKED_AHEAD * RING_EVENT_SIZE);
	uint64_t last_time = stretch->end_time;
	unsigned slow_count = 0;

	for (uint64_t at = stretch->end; at < end; at += RING_EVENT_SIZE) {
		const uint8_t *event = drain->events + (at & drain->mask);
		uint64_t time = time_at(drain->consumer->shared->clock, event);

		if (is_untimed(tag_at(event)))
			continue;
		slow_count += time > last_time + 2 * SLOW_EVENT_TIME;
		last_time = time;
		if (tag_at(event) & TAG_VALUES)
			break;
	}
	return slow_count > MAX_SLOW_EVENTS_AHEAD;
}

/*
 * Samples name the function, but not the call. So one is chosen only among calls that have the same
 * callers, or if a poll has seen it. Returns whether it has put a moment in the place of `moment`.
 */
static bool place_by_samples(const struct drain *drain, const struct stretch *stretch,
                             struct moment *moment, bool is_polled)
{
	const struct consumer *consumer = drain->consumer;
	struct sampled_stall stall;

	if (!find_sampled_stall(consumer, consumer->nest.time, moment->time, &stall) ||
	    stall.last - stall.first < MIN_STALL)
		return false;

	const struct turns turns = find_turns(drain, moment->place, stall.function);
	const bool is_last = turns.is_at_end && is_polled;
	const bool is_seen = (is_last && moment->stall.until) ||
	                     (turns.is_at_start && consumer->untimed.stall.reach);
	if (!is_seen && (!turns.count || !turns.has_one_path ||
	                 (turns.count > 1 && stays_slow(drain, stretch))))
		return false;
	*moment = moment_at(consumer, is_last ? turns.last : turns.first, stall.first, stall.last);
	return true;
}

/* The outermost place claims nothing but what is sure: that its call has lasted so long. */
static struct moment moment_of_unknown_stall(const struct drain *drain, const struct moment *next,
                                             const struct interval *interval)
{
	const struct consumer *consumer = drain->consumer;
	const struct ring_place place = outermost_place(drain, next->place);
	const uint64_t busy = is_overlong(interval) ? interval->usual : interval->on_cpu;
	const uint64_t count = (place.position - consumer->tail) / RING_EVENT_SIZE;
	const uint64_t before =
		(uint64_t)((double)busy * (double)count / (double)(interval->count + 1));

	return (struct moment){ place, MIN(consumer->nest.time + before, interval->off.start),
		                .stall.until =
		                        MAX(next->time - (busy - before), interval->off.end) };
}

/* Returns false if the stall goes on after `until`. */
static bool end_stall(struct consumer *consumer, const struct moment *next, uint64_t until)
{
	struct stall *stall = &consumer->untimed.stall;
	uint64_t resumed = MAX(MIN(stall->until, next->time), consumer->nest.time);
	const struct interval after = interval_to(consumer, resumed, next);

	resumed += stall->reach ? time_within_reach(&after, stall->reach) : 0;
	if (resumed > MAX(until, consumer->nest.time))
		return false;
	consumer->nest.time = resumed;
	stall->until = 0;
	return true;
}

/* Returns what is left of the interval before it. */
static struct interval begin_stall_early(const struct consumer *consumer, struct moment *moment)
{
	const struct interval before = interval_to(consumer, consumer->nest.time, moment);

	if (!moment->stall.reach && !moment->may_be_late)
		return before;
	moment->time -=
		time_within_reach(&before, moment->may_be_late ? UINT64_MAX : moment->stall.reach);
	return interval_to(consumer, consumer->nest.time, moment);
}

static void note_pace(struct untimed_state *state, const struct interval *interval)
{
	double count = (double)interval->count;

	if (interval->count)
		state->event_time +=
			((double)interval->on_cpu - state->event_time * count) /
			MAX(state->event_time ? EVENTS_AVERAGED : ENTRIES_PER_CLOCK_READ, count);
}

/* Takes the events that come before a time, which is before the moment. */
static bool take_events_until(struct drain *drain, const struct moment *moment, uint64_t until)
{
	struct consumer *consumer = drain->consumer;
	uint64_t now = consumer->nest.time, cut = MAX(until, now);
	uint64_t count = (moment->place.position - consumer->tail) / RING_EVENT_SIZE;
	double share = (double)(cut - now) / (double)(moment->time - now + 1);

	consumer->untimed.stall.reach = 0;
	return take_events_up_to(
		drain, consumer->tail + (uint64_t)((double)count * share) * RING_EVENT_SIZE, cut);
}

static enum untimed_outcome reach_moment(struct drain *drain, const struct moment *moment,
                                         uint64_t until)
{
	struct consumer *consumer = drain->consumer;

	if (moment->time > until && moment->time > consumer->nest.time)
		return take_events_until(drain, moment, until) ? UNTIMED_LEFT : UNTIMED_ABSURD;
	if (!take_events_up_to(drain, moment->place.position, moment->time))
		return UNTIMED_ABSURD;
	take_pending_returns(consumer, moment->place.returned);
	consumer->untimed.stall = moment->stall;
	return UNTIMED_TAKEN;
}

/* Only the recorder's main thread collects them, between drains. */
static bool awaits_samples(const struct drain *drain, const struct moment *moment)
{
	uint64_t collected = drain->consumer->shared->samples.collected_until;

	return collected && collected < moment->time && !drain->takes_all;
}

/* Goes to the moment, or to a stall before it. In that case it clears `*has_arrived`. */
static enum untimed_outcome go_toward(struct drain *drain, const struct stretch *stretch,
                                      struct moment moment, bool is_polled, uint64_t until,
                                      bool *has_arrived)
{
	struct consumer *consumer = drain->consumer;

	if (consumer->untimed.stall.until && !end_stall(consumer, &moment, until))
		return UNTIMED_LEFT;

	struct interval interval = begin_stall_early(consumer, &moment);
	if (is_overlong(&interval) && interval.on_cpu > QUICK_SAMPLE_PERIOD &&
	    awaits_samples(drain, &moment)) {
		drain->awaits_time = consumer->is_at_serial_event = true;
		return UNTIMED_LEFT;
	}
	*has_arrived =
		!is_overlong(&interval) || !place_by_samples(drain, stretch, &moment, is_polled);
	if (!*has_arrived)
		interval = begin_stall_early(consumer, &moment);
	if (is_overlong(&interval) || interval.off.end) {
		moment = moment_of_unknown_stall(drain, &moment, &interval);
		*has_arrived = false;
	} else if (!moment.stall.reach && !consumer->untimed.stall.reach) {
		note_pace(&consumer->untimed, &interval);
	}
	return reach_moment(drain, &moment, until);
}

enum untimed_outcome take_untimed_events(struct drain *drain, uint64_t until, uint64_t latest)
{
	struct consumer *consumer = drain->consumer;
	const struct stretch stretch = find_stretch(drain, latest);
	const struct poll *poll;
	struct moment moment;

	/* The program may have changed the event since its tag was read. */
	if (stretch.end == consumer->tail)
		return UNTIMED_TAKEN;
	for (;;) {
		bool has_arrived = false;

		drain->awaits_time = !find_moment(drain, &stretch, &moment, &poll);
		if (drain->awaits_time)
			return UNTIMED_LEFT;

		enum untimed_outcome outcome =
			go_toward(drain, &stretch, moment, poll, until, &has_arrived);
		if (outcome != UNTIMED_TAKEN || (has_arrived && !poll))
			return outcome;
		if (!has_arrived)
			continue;
		/* The newest poll stays, so that later ones can add to its stall. */
		if (consumer->tail == stretch.end && !stretch.has_end && moment.stall.until &&
		    !nth_poll(&consumer->polls, 1))
			return UNTIMED_TAKEN;
		if (poll == nth_poll(&consumer->polls, 0))
			consumer->polls.first++;
	}
}
