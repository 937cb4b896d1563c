/*
 * Seeing where calls end, without touching a return address.
 *
 * Each return of a hooked function calls its exit hook. So do the returns of the code that it jumps
 * into, such as its .cold part: the function owns that code. A tail call of another hooked function
 * needs nothing, since the exit of that one ends both.
 *
 * After a tail jump to any other code, the end of the call is awaited. It shows at the returns of
 * the target, if that is a known function of the module; or else at the return site, just after the
 * call. The end of a library call, or of a function whose returns cannot all be patched, shows only
 * there. If the return site has no hook either, the end is lost: it is
 * estimated, unless a late exit shows it.
 *
 * exits.c patches the returns and the tail jumps, and return_sites.c the return sites.
 */
#pragma once

#include "plan/draft.h"

/* What is known of how the calls of one function of the plan end. */
struct ending {
	uint32_t owner;        /* of its code, plus 1; or 0 if its returns are left alone */
	uint32_t sites[4];     /* made on first use, plus 1: by enum ending_site */
	uint16_t exit_parts;   /* of the result: what the calls that end at its returns want */
	uint16_t return_parts; /* the same, for those that end where it was called from */
	bool is_pending;
	bool has_failed;       /* some way out of it has no hook */
	bool ends_at_caller;   /* on some path */
	bool is_shared;        /* code that is not hooked jumps into its body */
	uint32_t direct_thunk; /* of an import, once it has one */
	bool may_be_lost;      /* it may return to a place that has no hook */
};

enum ending_site {
	ENDING_TAIL_JUMP,      /* from it */
	ENDING_JUMP_TO,        /* to it, though it has no entry hook */
	ENDING_RETURN,         /* after a call of it */
	ENDING_AWAITED_RETURN, /* the same, where that need not be its end */
};

/* Control goes from one function to another, in the same frame. */
struct edge {
	uint32_t from, to;
	bool is_unhooked; /* no hook is passed on the way */
};

struct exit_job {
	struct draft *draft;
	struct ending *endings; /* for each function of the plan */
	ARRAY(struct edge) edges;
	ARRAY(struct edge) library_jumps; /* to imports whose ends matter, hooked or not */
	ARRAY(struct reroute) direct_calls;
	ARRAY(uint32_t) pending; /* code that has got an owner, and has yet to be patched */
};

/* The function's site for this use, which is made on first use. */
static inline uint32_t ending_site(struct exit_job *job, uint32_t function, enum ending_site use,
                                   enum site_kind kind, unsigned flags)
{
	uint32_t *known = &job->endings[function].sites[use];

	if (flags & SITE_KEEPS_FLAGS)
		return add_site(&job->draft->edit, kind, function, flags);
	if (!*known)
		*known = 1 + add_site(&job->draft->edit, kind, function, flags);
	return *known - 1;
}

/*
 * Applies spread() to every edge until it reports no more change. Each round walks the edges in
 * both directions, so that a long chain takes few rounds.
 */
static inline void spread_until_stable(struct exit_job *job,
                                       bool (*spread)(struct exit_job *job,
                                                      const struct edge *edge))
{
	for (bool has_grown = true; has_grown;) {
		has_grown = false;
		for (size_t i = 0; i < job->edges.count; i++) {
			has_grown |= spread(job, &job->edges.items[i]);
			has_grown |= spread(job, &job->edges.items[job->edges.count - 1 - i]);
		}
	}
}

void patch_return_sites(struct exit_job *job);
