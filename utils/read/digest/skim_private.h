/* The inside of a skimmer, which skim.c and skim_loop.c share. */
#pragma once

#include "read/chunk_decoder_private.h"
#include "read/digest/digest.h"

enum {
	HAS_VALUES = 1 << 16,  /* in an open call's flags, above those that an event has room for */
	MAX_NEWER_CALLS = 255, /* that skip_usual_ops() enters, and has open at once */
};

struct function_state {
	uint32_t *open_in_group; /* NULL if all its calls are kept */
	/* As neighbours, gcc would add to both sums with one vector, whose load then stalls. */
	uint64_t total, longest, self;
	uint32_t calls, timed_calls, outermost_calls;
	uint32_t weight; /* valid while the loop needs it */
	uint32_t function, group;
	uint32_t open; /* calls of the group that this function stands for */
	bool is_met;
};

struct skimmer {
	struct chunk_decoder *decoder;
	const struct digest_request *request;
	const struct trace_function *records;
	struct progress *progress;
	struct digest *digest;

	/* By function. Only the pages of the functions in use take memory. */
	struct function_state *functions;
	struct call_spreads *spreads;
	ARRAY(uint32_t) met;

	/* By FIRST_SHORT_ENTRY plus a position in the dictionary. NULL where the loop must stop. */
	ARRAY(struct function_state *) by_op;

	size_t kept_depth;          /* so many of the open calls have their entry in the digest */
	uint64_t accounted;         /* of the innermost one's callees: the time that has events */
	uint64_t quiet_until;       /* a call that ends from then on is kept */
	ARRAY(struct bytes) values; /* by depth, of the open calls that have HAS_VALUES */
	event_list decoded;
	bool is_at_edge, failed;
};

/* A call that has ended. */
struct short_call {
	uint64_t start, length, total, self;
	unsigned flags;
};

/* The caller sees to `longest`, and to the count of open calls. */
ALWAYS_INLINE void add_call(struct skimmer *skimmer, struct function_state *state,
                            const struct short_call *call, bool is_outermost, bool with_spreads)
{
	if (with_spreads) {
		struct call_spreads *spreads = &skimmer->spreads[state->function];
		struct time_stats *totals = &spreads->totals[is_outermost];

		time_stats_add(totals,
		               state->outermost_calls == (state->calls & (is_outermost - 1U)),
		               call->total, call->start);
		time_stats_add(&spreads->selves, !state->calls, call->self, call->start);
		if (call->flags & CALL_TIMING) {
			totals->estimates += (call->flags & CALL_UNTIMED) != 0;
			totals->taken_out += hook_time_within(call->length, call->total);
			spreads->selves.estimates++;
		}
		state->outermost_calls += is_outermost;
	}
	state->calls++;
	state->timed_calls += !(call->flags & CALL_UNTIMED);
	state->total += call->total & -(uint64_t)is_outermost;
	state->self += call->self;
}

/* False if the call must be kept for its time. */
static inline bool hide_call(struct skimmer *skimmer, struct function_state *state,
                             const struct short_call *call)
{
	const struct digest_request *request = skimmer->request;

	if ((request->counts_pauses ? call->length : call->total) >= request->shortest ||
	    call->start + call->length >= skimmer->quiet_until)
		return false;
	if (request->with_sums) {
		state->longest = MAX(state->longest, call->total);
		add_call(skimmer, state, call, --*state->open_in_group == 0, request->with_spreads);
	}
	return true;
}

static inline uint32_t weight_of(const struct chunk_decoder *decoder, uint32_t function)
{
	return function < decoder->weight_count ? decoder->weights[function] : 0;
}

/* Takes the next ops for as long as they enter or end calls that are left out. A call is open. */
void skip_usual_ops(struct skimmer *skimmer);
