/*
 * The data that a page has for all threads, or for one: a call tree of bounded size, and a table.
 */
#pragma once

#include "analysis/call_tree.h"
#include "export/page/frames.h"

struct cost {
	uint64_t calls, total, self;
	uint64_t off_cpu;                         /* a part of the total */
	uint64_t total_estimates, self_estimates; /* how many calls have such a time estimated */
};

/* A call path, or a row of the table. */
struct entry {
	uint32_t parent, frame;
	struct cost costs[SIDES];
};

typedef ARRAY(struct entry) entry_list;

struct profile {
	/* If not 0, shorter paths were folded without being counted. */
	uint64_t folded_below[SIDES];
	entry_list paths; /* the first is the root, and a parent comes before its children */
	entry_list rows;
	struct map paths_by_parent, rows_by_frame; /* valid until the profile is pruned */
	size_t omitted_paths, omitted_rows;        /* how many were pruned */
	uint64_t longest_omitted;                  /* the total time of the longest pruned path */
};

/*
 * Either view may be NULL. Programs of one name are merged, so that a thousand runs of a compiler
 * are one box.
 */
int profile_read(struct profile *profile, struct frames *frames, struct view *const views[SIDES],
                 size_t most_paths, struct error *error);

/*
 * Keeps the paths and rows with the longest total on either side, up to the given numbers. The
 * pruned paths of each caller become one child with FOLDED_FRAME, so that times still add up.
 */
bool profile_prune(struct profile *profile, size_t most_paths, size_t most_rows);
void profile_free(struct profile *profile);
