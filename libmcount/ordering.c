/*
 * A signal handler may run between any two steps here. The worst that comes of it is a call that is
 * timed though it need not be, or one that is not though it should be, which the trace then says.
 */
#include "ordering.h"

#include "sites.h"
#include "thread.h"

/*
 * After a summons so many events go through C. They bring their functions' permits up to date, and
 * a thread that makes only a few calls now and then lets the recorder sleep.
 */
enum {
	EVENTS_OF_A_SUMMONS = 64,

	/* A high end that lets no call be ordered, and yet makes the recorder watch the ring. */
	AWAITS_RECORDER = 1,
};

static bool has_permit(const struct plan_function *function)
{
	return function->permit && LOAD(*function->permit);
}

static void set_permit(const struct site *site, bool is_ordered)
{
	const struct module *module = module_at((uintptr_t)site);

	if (!module)
		return;
	if (module->plan->rseq_site != UINT32_MAX)
		module_site(module, module->plan->rseq_site)->hook = (uintptr_t)rseq_pointer_offset;
	grant_permit(site, &module_permits(module)[module->plan->functions.count]);
	if (is_ordered)
		grant_permit(site, site->function->permit);
	else
		STORE(*site->function->permit, 0);
}

void ordering_review(const struct site *site)
{
	const struct plan_function *function = site->function;
	const struct thread *thread = this_thread();

	/* In a forked child, the thread must have let go of its parent's ring first. */
	if (!function->permit || !thread->ordered_ring || !owns_current_ring(thread))
		return;

	bool is_ordered =
		function->may_be_ordered &&
		(session.settings.ordering == ORDERS_ALL ||
	         LOAD(session.arena->levels.ordered[function->id / 8]) >> function->id % 8 & 1);
	if (is_ordered != has_permit(function))
		set_permit(site, is_ordered);
}

/* Drops the calls that have ended by this event. Returns the slot of the last, or `top`. */
static uintptr_t last_timed_slot(struct timed_slots *timed, const struct ring_event *event,
                                 uintptr_t top)
{
	uint32_t kind = event->tag & TAG_KIND_MASK;
	uintptr_t sp = ring_event_sp(event);
	uintptr_t open_from = kind == TAG_NOTE || sp >= top ? 0 : sp + (kind == TAG_EXIT);
	uint64_t count = lesser(LOAD(timed->count), MAX_TIMED_SLOTS);

	while (count && timed->slots[count - 1] < open_from)
		count--;
	timed->count = count;
	return count ? lesser(timed->slots[count - 1], top) : top;
}

/* The low halves of the slots in the range rise with their addresses, and none of them is 0. */
static void open_range(const struct thread *thread, struct ring *ring, uintptr_t high)
{
	uintptr_t low = ((high - 1) & ~(uintptr_t)UINT32_MAX) + 1;
	uintptr_t here = (uintptr_t)__builtin_frame_address(0);
	uint64_t limit;

	if (here >= thread->ordered_bottom && here < low) {
		high = low - 1;
		low = ((high - 1) & ~(uintptr_t)UINT32_MAX) + 1;
	}
	/* A handler may have moved the thread's limit meanwhile, and even back. */
	do {
		limit = LOAD(thread->own.limit);
		STORE(ring->ordered.limit,
		      lesser(limit, LOAD(ring->head) +
		                            (uint64_t)ENTRIES_PER_CLOCK_READ * RING_EVENT_SIZE));
	} while (limit != LOAD(thread->own.limit));
	STORE(ring->ordered.low, low > thread->ordered_bottom ? low : thread->ordered_bottom);
	STORE(ring->ordered.high, high);
}

/* Below this, the filters send every call that has no rule of its own. 0 if that is so nowhere. */
static uintptr_t scope_top(const struct thread *thread)
{
	if (!filters_on_entry())
		return UINTPTR_MAX;
	/* An ordered call does not look whether a scope whose end may not show is still open. */
	return thread->lost_slot ? 0 : LOAD(thread->open.high);
}

/*
 * The clock costs a slow thread little, and estimates would be far off. While the range is closed,
 * a call has two events.
 */
static bool has_become_slow(struct thread *thread, const struct ring *ring,
                            const struct ring_event *event)
{
	uint64_t count = (LOAD(ring->head) - thread->paced_head) / RING_EVENT_SIZE;
	uint64_t ticks = (uint32_t)ring_event_ticks(event) - thread->paced_ticks;
	uint64_t slow_ticks = LOAD(session.arena->levels.slow_event_ticks);
	bool is_open = LOAD(ring->ordered.high);

	if (!slow_ticks || count < (is_open ? ENTRIES_PER_CLOCK_READ : EVENTS_OF_A_SUMMONS) / 2)
		return false;
	thread->paced_head = LOAD(ring->head);
	thread->paced_ticks = (uint32_t)ring_event_ticks(event);
	return ticks << (is_open ? TICK_FRACTION_BITS : TICK_FRACTION_BITS + 1) >
	       count * slow_ticks;
}

/*
 * A zone or a mark reads the clock, and so ends a run. Runs of a few events cost the recorder more
 * than timed calls do.
 */
static bool has_dense_marks(struct thread *thread, const struct ring *ring,
                            const struct ring_event *event)
{
	enum {
		MARKS_COUNTED = 64,
		LEAST_EVENTS_EACH = 16
	};

	if ((event->tag & TAG_KIND_MASK) != TAG_NOTE || tag_id(event->tag) < NOTE_NAMED ||
	    session.settings.ordering == ORDERS_ALL)
		return false;
	if (++thread->mark_count == MARKS_COUNTED) {
		thread->has_dense_marks = LOAD(ring->head) - thread->marked_head <
		                          MARKS_COUNTED * LEAST_EVENTS_EACH * RING_EVENT_SIZE;
		thread->marked_head = LOAD(ring->head);
		thread->mark_count = 0;
	}
	return thread->has_dense_marks;
}

/* Only the recorder can tell where an ordered thread stands still, and it may be slow to wake. */
static bool is_watched(const struct thread *thread, struct ring *ring)
{
	uint32_t doorbell = LOAD(session.arena->doorbell);
	bool is_resting = LOAD(session.arena->ring_states[thread->own.index]) == RING_RESTING;

	if (doorbell != DOORBELL_SLEEPING && !is_resting)
		return doorbell != DOORBELL_RUNG || LOAD(ring->ordered.high) != AWAITS_RECORDER;
	STORE(ring->ordered.high, AWAITS_RECORDER);
	call_recorder();
	return session.settings.ordering == ORDERS_ALL;
}

static bool is_on_ordered_stack(const struct thread *thread, uintptr_t address)
{
	return address >= thread->ordered_bottom && address < thread->ordered_top;
}

static void stop_ordering(struct thread *thread)
{
	thread->ordered_ring = 0;
	thread->ordered_top = 0;
}

void ordering_follow(const struct ring_event *event)
{
	struct thread *thread = this_thread();
	struct ring *ring = thread->own.ring;

	if (!session.active || LOAD(session.arena->levels.has_ended) ||
	    (event->tag == note_tag(NOTE_NEW_STACK) &&
	     is_on_ordered_stack(thread, ring_event_sp(event)))) {
		stop_ordering(thread);
		return;
	}
	if (!thread->own.key || !owns_current_ring(thread))
		return;
	if (!thread->ordered_ring || !LOAD(session.arena->levels.has_begun) ||
	    ring->gap.event_count || !scope_top(thread)) {
		ring->ordered = (struct ordered_range){ UINT64_MAX, UINT64_MAX, 0 };
		return;
	}

	uintptr_t high = last_timed_slot(&ring->timed_slots, event, thread->ordered_top);
	if (has_dense_marks(thread, ring, event) || has_become_slow(thread, ring, event)) {
		thread->summoned_events = 0;
		STORE(ring->ordered.high, 0);
	}
	if (!LOAD(ring->ordered.high) && ++thread->summoned_events % EVENTS_OF_A_SUMMONS)
		return;
	if (is_watched(thread, ring))
		open_range(thread, ring, lesser(high, scope_top(thread)));
}

static void add_timed_slot(struct timed_slots *timed, uintptr_t slot)
{
	uint64_t count = lesser(LOAD(timed->count), MAX_TIMED_SLOTS - 1);

	while (count && timed->slots[count - 1] <= slot)
		count--;
	timed->slots[count] = slot;
	timed->count = count + 1;
}

void ordering_enter(const struct site *site, uintptr_t slot, uint32_t caller_kind)
{
	struct plan_function *function = (struct plan_function *)site->function;
	struct thread *thread = this_thread();

	/* An ordered entry does not look at its caller, and for these calls that matters. */
	if (function->may_be_ordered && (caller_kind >= CALLER_SIGNAL ||
	                                 (caller_kind == CALLER_UNHOOKED && thread->lost_slot))) {
		function->may_be_ordered = false;
		ordering_review(site);
	}
	if (!is_on_ordered_stack(thread, slot) || !owns_current_ring(thread))
		return;
	/* A return that leads to the start of a function has switched stacks, and ends no call. */
	if (caller_kind == CALLER_NONE &&
	    thread->own.ring->returned == (uint32_t)(slot - POPPED_BY_RETURN))
		STORE(thread->own.ring->returned, 0);
	/* A stack in a local array is in the range, and a switch to it would go unseen. */
	if ((caller_kind == CALLER_NONE && LOAD(thread->own.ring->head)) ||
	    (caller_kind == CALLER_SIGNAL && runs_on_signal_stack()))
		stop_ordering(thread);
	else if ((function->flags & FUNCTION_MAKES_TAIL_CALLS) && !has_permit(function))
		add_timed_slot(&thread->own.ring->timed_slots, slot);
}
