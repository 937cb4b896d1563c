/* For the fast path: the starts and ends of zones that simply go inside the top frame, or end it.
 */
#pragma once

#include "consume/fast_path.h"

struct zone_setting {
	const struct stack *stack;
	const struct frame *frames;
	struct zone_start *zones;
	struct known_names names;
	uint64_t low; /* no other stack can lie between this and a frame; UINT64_MAX if one can */
	uint64_t outermost; /* the stack pointer of a zone that is in no call */
};

static inline struct zone_setting zone_setting_of(const struct consumer *consumer)
{
	const struct nest *nest = &consumer->nest;
	const struct stack *stack = nest->stack;
	bool is_alone =
		stack == nest->home && !nest->space->has_fibers && stack->top->sp < stack->high;

	return (struct zone_setting){ stack,
		                      stack->frames,
		                      stack->zones,
		                      consumer->shared->names,
		                      is_alone ? stack->low : UINT64_MAX,
		                      is_alone ? stack->high - 1 : UINT64_MAX };
}

/* Whether it is a note of this range, with no flag that needs care. */
static inline bool is_plain_note(uint32_t tag, enum ring_note first, uint32_t count)
{
	uint32_t range = (count - 1) << TAG_ID_SHIFT;

	return (tag & ~(range | CALLER_UNHOOKED)) == note_tag(first);
}

static inline bool is_zone_end(uint32_t tag)
{
	return is_plain_note(tag, NOTE_ZONE_END, ZONE_KEY_LIMIT);
}

/* Replaces the key if a value follows the event. Returns the next event, or NULL if it is odd. */
static inline const uint8_t *take_own_key(const uint8_t *event, uint32_t tag, const uint8_t *end,
                                          uint64_t *key)
{
	const uint8_t *values = event + RING_EVENT_SIZE;

	if (!(tag & TAG_VALUES))
		return values;
	if (values >= end || (uint16_t)load_word(values) != 1)
		return NULL;
	*key = load_word(values + offsetof(struct ring_values, words));
	return values + RING_EVENT_SIZE;
}

/* Whether the code at `sp` surely runs inside the frame at `host`. */
static inline bool runs_inside(const struct zone_setting *in, uint64_t host, uint64_t sp)
{
	return LIKELY(sp <= host) && (LIKELY(sp >= in->low) || host - sp < CLOSE_BELOW);
}

/*
 * Fills in the frame after `top`, for which there must be room, if the event plainly begins a
 * zone. Returns the next event if so, or else NULL. The function's id is yet to be checked.
 */
ALWAYS_INLINE const uint8_t *prepare_zone_frame(const struct zone_setting *in, struct frame *top,
                                                const uint8_t *event, uint32_t tag,
                                                const uint8_t *end)
{
	if (!is_plain_note(tag & ~TAG_VALUES, NOTE_NAMED, NAME_ID_LIMIT))
		return NULL;

	size_t depth = (size_t)(top - in->frames);
	uint64_t sp = sp_at(event), host = depth ? top->sp : in->outermost;
	struct known_name name = recall_name(&in->names, tag_id(tag) - NOTE_NAMED);
	struct zone_start *start = &in->zones[depth + 1];

	if (UNLIKELY(kind_named(name) != NAME_OF_ZONE || top->chain >= MAX_CHAIN_LENGTH ||
	             !runs_inside(in, host, sp)))
		return NULL;
	*start = (struct zone_start){ name.key, sp, name.site };
	top[1] = (struct frame){ .sp = host,
		                 .tag = function_named(name) << TAG_ID_SHIFT | TAG_ZONE |
		                        TAG_SHARES_FRAME,
		                 .chain = top->chain + (depth > 0) };

	const uint8_t *after = take_own_key(event, tag, end, &start->key);
	/* The first test spares most zones the search, which needs many registers. */
	if (UNLIKELY(is_zone(top->tag) && start[-1].sp <= sp) &&
	    find_left_zone(in->stack, depth, *start))
		return NULL;
	return after;
}

/* Whether an event with is_zone_end() plainly ends the zone of the top frame. */
ALWAYS_INLINE bool ends_top_zone(const struct zone_setting *in, const struct frame *top,
                                 uint64_t sp, uint32_t tag)
{
	return is_zone(top->tag) &&
	       in->zones[top - in->frames].key == tag_id(tag) - NOTE_ZONE_END &&
	       runs_inside(in, top->sp, sp);
}

/* Takes one such event that the filter must see, and moves `next` past it. False if it is none. */
bool filter_zone_event(struct consumer *consumer, struct run *run);
