/* Giving times to the events of ordered functions, which have none: see protocol/ordering.h. */
#pragma once

#include "consume/ring_values.h"

static inline bool is_untimed(uint32_t tag)
{
	return (tag & TAG_KIND_MASK) == TAG_UNTIMED;
}

enum untimed_outcome {
	UNTIMED_TAKEN, /* all up to the next timed event, or the head */
	UNTIMED_LEFT,  /* some are after `until`, or their time is not yet known */
	UNTIMED_ABSURD,
};

/* The event at the tail is an untimed one. No true time is after `latest`. */
enum untimed_outcome take_untimed_events(struct drain *drain, uint64_t until, uint64_t latest);

/* Ends the calls whose exits no event has taken along yet. The tail is at the head. */
void take_pending_returns(struct consumer *consumer, uint32_t returned);
