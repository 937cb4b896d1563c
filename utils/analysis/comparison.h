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
 * Adds up the calls of `totals->views`, and pairs the rows by name. With `judges_noise` it also
 * gathers what pair_is_noise() and pair_has_regressed() need. Free the pairs even after a failure.
 */
int compare_totals(struct paired_totals *totals, struct analysis_request request, bool judges_noise,
                   struct error *error);

static inline const struct total_row *named_row(const struct row_pair *pair)
{
	return &pair->sides[pair->sides[SIDE_BASE].name ? SIDE_BASE : SIDE_OTHER];
}

/* Whether the difference in total time, or in self time, may be noise from the machine. */
bool pair_is_noise(const struct paired_totals *totals, const struct row_pair *pair, bool of_self);

/* The row's total time minus the time in which it was pre-empted, if both traces record that. */
static inline uint64_t undisturbed_time(const struct total_row *row)
{
	return row->details.outermost.sum;
}

/*
 * Whether the function takes at least 1% of the run, and its undisturbed time grew by more than
 * `percent` in a way that noise cannot explain.
 */
bool pair_has_regressed(const struct paired_totals *totals, const struct row_pair *pair,
                        double percent);
