#include "text/growth_remark.h"

#include "base/text.h"
#include "base/units.h"
#include "text/difference.h"
#include "text/timing.h"

static void put_side(struct buffer *out, const struct paired_totals *totals,
                     const struct row_pair *pair, enum diff_side side)
{
	const char *path = trace_path(view_trace(totals->views[side]));

	put_short_duration(out, undisturbed_time(&pair->sides[side]));
	put_timing_mark(out, statistics_timing(&pair->sides[side].statistics, false));
	buffer_put_text(out, " in ");
	put_printable(out, path, strlen(path));
}

/* A run that went wrong and recorded nothing must not pass for a fast one. */
static int check_calls(const struct paired_totals *totals, enum diff_side side, struct error *error)
{
	FOR_EACH(pair, &totals->pairs)
		if (pair->sides[side].name)
			return 0;
	return fail(
		error,
		"--fail-over has nothing to compare, since %s shows no call; check the filters, "
		"and how it was recorded",
		trace_path(view_trace(totals->views[side])));
}

int remark_on_growth(struct buffer *remarks, const struct paired_totals *totals, double percent,
                     struct error *error)
{
	bool has_regressed = false;

	if (check_calls(totals, SIDE_BASE, error) < 0 || check_calls(totals, SIDE_OTHER, error) < 0)
		return -1;
	FOR_EACH(pair, &totals->pairs) {
		const struct total_row *base = &pair->sides[SIDE_BASE],
				       *other = &pair->sides[SIDE_OTHER];

		if (!pair_has_regressed(totals, pair, percent))
			continue;
		has_regressed = true;
		buffer_printf(remarks, "--fail-over %g%%: ", percent);
		put_printable(remarks, other->name, strlen(other->name));
		buffer_put_text(remarks, " grew ");
		if (undisturbed_time(base))
			buffer_printf(
				remarks, "by %.1f%%, ",
				percentage_of(undisturbed_time(base), undisturbed_time(other)));
		buffer_put_text(remarks, "from ");
		put_side(remarks, totals, pair, SIDE_BASE);
		buffer_put_text(remarks, " to ");
		put_side(remarks, totals, pair, SIDE_OTHER);
		buffer_put_text(remarks,
		                base->details.waits.preempted || other->details.waits.preempted
		                        ? ", not counting time pre-empted\n"
		                        : "\n");
	}
	return has_regressed;
}
