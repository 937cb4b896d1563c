/*
 * Puts calls of hooks into a module's code. The instruction that a hook goes with moves to the
 * trampoline area, along with as few neighbours as make room for a jump: together they are a
 * window. Whatever led into a window must then lead to its copy:
 *
 *   - where a call returns, a table points or the code before runs on, the window has a door: a
 *     jump to the trampoline area, or a short one to an island, which is a long jump in bytes that
 * never run;
 *   - a branch is given a new distance, or led to an island, or moved itself.
 *
 * windows.c chooses what moves. copies.c then writes the trampoline area and the patches.
 */
#pragma once

#include "base/map.h"
#include "code/changes.h"
#include "patch/code_map.h"

/* A door, if `at` is `target`. Otherwise the branch at `at` is led to the copy of `target`. */
struct detour {
	uint32_t at, target;
	uint32_t island;    /* or 0 */
	bool shares_island; /* with an earlier one */
};

/* An instruction that goes through a GOT slot, and is to lead to a thunk in the trampoline area
 * instead. */
struct reroute {
	struct reference reference;
	uint32_t thunk;
	uint32_t function; /* that needs it */
};

/* Where a counter of plan/flow_graph.h lies. */
enum way {
	WAY_DOOR,      /* behind the door of its instruction */
	WAY_TAKEN,     /* between its jump or branch and the target */
	WAY_NOT_TAKEN, /* after its branch */
	WAY_LANDING,   /* as WAY_TAKEN, but just before the target, which `at` then is */
};

struct edge_counter {
	uint32_t at;
	enum way way;
	struct counter_code code;
};

struct changed_mark {
	uint32_t at;
	uint8_t before;
};

struct rewriter {
	struct code_map *map;
	struct edit *edit;
	ARRAY(struct hook_call) hooks;
	ARRAY(struct detour) detours;
	ARRAY(struct reroute) reroutes; /* the caller adds them, sorted */
	/* For each function of the plan: its id if it gets a counter, else 0. NULL if none does. */
	uint32_t *counted_ids;
	ARRAY(struct edge_counter) edge_counters;
	uint32_t edge_function;          /* in the plan: what those belong to, plus 1 */
	struct map skipped_entries;      /* by the call or jump that leads past the hook there */
	ARRAY(struct changed_mark) undo; /* of the attempt that is under way */
};

/* These four return false, and change nothing, if it cannot be done safely. */
bool rewriter_move(struct rewriter *rewriter, uint32_t at);

/* For an entry. The branches in `loops`, which may be NULL, get past the door. */
bool rewriter_move_entry(struct rewriter *rewriter, uint32_t at, const struct extent *loops);

/* For the place after a call. `is_exclusive` tells whether nothing else then passes its door. */
bool rewriter_move_return(struct rewriter *rewriter, uint32_t at, bool *is_exclusive);

/* The direct call or jump at `at` leads past the hook at `entry`, which has been moved. */
bool rewriter_lead_past_entry(struct rewriter *rewriter, uint32_t at, uint32_t entry);

/*
 * Moves all of a function but its calls and what is fixed, with a door wherever control comes back.
 * Whether or not that succeeds, rewriter_take_back() undoes it, given the number of detours before.
 */
bool rewriter_move_whole(struct rewriter *rewriter, const struct extent *function);
void rewriter_take_back(struct rewriter *rewriter, size_t detour_count);

/* Its instruction has been moved. */
void rewriter_add_hook(struct rewriter *rewriter, struct hook_call hook);

void rewriter_finish(struct rewriter *rewriter);
void rewriter_free(struct rewriter *rewriter);
