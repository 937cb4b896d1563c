#include "gap.h"

enum {
	HANDLER_DISTANCE = 512 /* less than any signal frame */
};

/* A handler runs below the frame that it interrupts. One that has jumped out leaves the mark. */
bool gap_is_busy(struct gap *gap)
{
	if ((uintptr_t)__builtin_frame_address(0) + HANDLER_DISTANCE > gap->busy_frame)
		gap->busy_frame = 0;
	return gap->busy_frame != 0;
}

static const struct ring_event *innermost(const struct gap *gap)
{
	return &gap->slots[gap->open_starts[gap->open_count - 1] % GAP_SLOTS];
}

/* Whether the call has ended by the time of this event. Without its exit, one in its place is its
 * tail. */
static bool is_over(const struct ring_event *entry, const struct ring_event *event)
{
	bool is_exit = (event->tag & TAG_KIND_MASK) == TAG_EXIT;

	if (is_exit && (event->tag & TAG_BY_NAME))
		return tag_id(entry->tag) == tag_id(event->tag);
	return ring_event_sp(entry) <
	       ring_event_sp(event) +
	               (is_exit || (event->tag & (TAG_BY_NAME | TAG_SHARES_FRAME)) == TAG_BY_NAME ||
	                tag_id(entry->tag) == tag_id(event->tag));
}

/*
 * An exit that ends the outermost calls of the gap may also end one from before it, which has made
 * a tail call. That can be so only for the first exit at each height.
 */
static bool may_end_older_call(const struct gap *gap, const struct ring_event *exit)
{
	return !gap->open_count && !(exit->tag & TAG_BY_NAME) &&
	       ring_event_sp(exit) > gap->highest_exit;
}

static bool keep(struct gap *gap, const struct ring_event *events, size_t count, bool is_entry)
{
	if (gap->slot_count + count > GAP_SLOTS || gap->open_count >= GAP_SLOTS)
		return false;
	if (is_entry)
		gap->open_starts[gap->open_count++] = (uint8_t)gap->slot_count;
	memcpy(&gap->slots[gap->slot_count], events, count * sizeof(*events));
	ring_event_stamp(&gap->slots[gap->slot_count], gap->last_ticks);
	gap->slot_count += (uint32_t)count;
	gap->kept_count++;
	return true;
}

void gap_take(struct gap *gap, const struct ring_event *events, size_t count)
{
	uint32_t kind = events->tag & TAG_KIND_MASK;
	bool is_inside_gap = gap->open_count, has_ended_one = false;

	gap->last_ticks = read_ticks();
	if (kind == TAG_NOTE || gap_is_busy(gap))
		return;
	STORE(gap->busy_frame, (uintptr_t)__builtin_frame_address(0));
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	while (gap->open_count - 1 < GAP_SLOTS && is_over(innermost(gap), events) &&
	       !(has_ended_one && (events->tag & TAG_BY_NAME))) {
		gap->slot_count = gap->open_starts[--gap->open_count];
		gap->kept_count--;
		has_ended_one = true;
	}
	if (kind == TAG_ENTRY) {
		keep(gap, events, count, true);
	} else if (may_end_older_call(gap, events) ||
	           (!is_inside_gap && ring_event_sp(events) != gap->last_exit)) {
		if (!keep(gap, events, count, false) && ring_event_sp(events) > gap->lost_sp)
			gap->lost_sp = ring_event_sp(events);
		if (ring_event_sp(events) > gap->highest_exit)
			gap->highest_exit = ring_event_sp(events);
	}
	if (kind == TAG_EXIT && !gap->open_count)
		gap->last_exit = events->tag & TAG_BY_NAME ? 0 : ring_event_sp(events);
	STORE(gap->busy_frame, 0);
}
