/* The totals of two traces side by side. */
#pragma once

#include "analysis/noise.h"
#include "analysis/totals.h"

enum diff_side {
	SIDE_BASE,
	SIDE_OTHER,
	SIDE_DIFFERENCE,
};

/* A side that lacks the function has a row of zeros, with no name. */
struct row_pair {
	struct total_row sides[2];
};

struct paired_totals {
	struct view *views[2]; /* the second is NULL if there is only one trace */
	ARRAY(struct row_pair) pairs;
	struct noise noise;
};

/*
 * Totals up `totals->views`, and pairs the rows by name. With `judges_noise` it gathers what
 * the functions below need, too. Free the pairs even after a failure.
 */
int compare_totals(struct paired_totals *totals, struct analysis_request request, bool judges_noise,
                   struct error *error);

static inline const struct total_row *named_row(const struct row_pair *pair)
{
	return &pair->sides[pair->sides[SIDE_BASE].name ? SIDE_BASE : SIDE_OTHER];
}

/* Whether the difference in total time, or in self time, may be the machine's doing. */
bool pair_is_noise(const struct paired_totals *totals, const struct row_pair *pair, bool of_self);

/* Its total time, less what it was pre-empted where both traces say. */
static inline uint64_t undisturbed_time(const struct total_row *row)
{
	return row->details.outermost.sum;
}

/* Whether it is 1% of the run or more, and that time surely grew by more than `percent`. */
bool pair_has_regressed(const struct paired_totals *totals, const struct row_pair *pair,
                        double percent);
