#include "analysis/comparison.h"

#include <math.h>

#include "analysis/trace_facts.h"
#include "read/sources.h"

#define MIN_SURE_SHARE 0.1

/*
 * Static functions and overloads may share a name. Only their files are compared, since line
 * numbers change from build to build.
 */
static int compare_files(const struct trace_function *left, const struct trace_function *right)
{
	return strcmp(file_name(source_path(left)), file_name(source_path(right)));
}

static int by_name_and_place(const void *left_row, const void *right_row, void *functions)
{
	const struct total_row *left = left_row, *right = right_row;
	const struct trace_function *first = (struct trace_function *)functions + left->function;
	const struct trace_function *second = (struct trace_function *)functions + right->function;
	int order = strcmp(left->name, right->name);

	order = order ? order : compare_files(first, second);
	return order ? order : COMPARE(first->line, second->line);
}

static bool has_namesake(const total_list *rows, size_t at)
{
	const char *name = rows->items[at].name;

	return (at && equals(rows->items[at - 1].name, name)) ||
	       (at + 1 < rows->count && equals(rows->items[at + 1].name, name));
}

/* Which side's next row comes first, or 0 if the two are a pair. */
static int order_of(struct view *const views[2], const total_list rows[2], const size_t next[2])
{
	if (next[0] == rows[0].count || next[1] == rows[1].count)
		return next[0] == rows[0].count ? 1 : -1;

	const struct total_row *base = &rows[0].items[next[0]], *other = &rows[1].items[next[1]];
	int order = strcmp(base->name, other->name);
	if (order || (!has_namesake(&rows[0], next[0]) && !has_namesake(&rows[1], next[1])))
		return order;
	return compare_files(view_function(views[0], base->function),
	                     view_function(views[1], other->function));
}

static bool pair_rows(struct paired_totals *totals, const total_list rows[2])
{
	for (size_t side = 0; totals->views[SIDE_OTHER] && side < 2; side++)
		if (rows[side].count)
			qsort_r(rows[side].items, rows[side].count, sizeof(struct total_row),
			        by_name_and_place,
			        trace_functions(view_trace(totals->views[side]))->items);
	for (size_t next[2] = { 0 }; next[0] < rows[0].count || next[1] < rows[1].count;) {
		int order = order_of(totals->views, rows, next);
		struct row_pair pair = { 0 };

		if (order <= 0)
			pair.sides[0] = rows[0].items[next[0]++];
		if (order >= 0)
			pair.sides[1] = rows[1].items[next[1]++];
		if (!ARRAY_PUSH(&totals->pairs, pair))
			return false;
	}
	return true;
}

static enum function_kind kind_of(const struct paired_totals *totals, const struct row_pair *pair)
{
	const struct total_row *row = named_row(pair);

	return view_function(totals->views[row - pair->sides], row->function)->kind;
}

#define STATISTICS_OF(pair)                                                                        \
	((const struct statistics *const[]){ &(pair)->sides[0].statistics,                         \
	                                     &(pair)->sides[1].statistics })

int compare_totals(struct paired_totals *totals, struct analysis_request request, bool judges_noise,
                   struct error *error)
{
	struct view **views = totals->views;
	total_list rows[2] = { 0 };
	int result = 0;

	if (judges_noise) {
		result = noise_init(&totals->noise, views, error);
		request.with_spreads = request.with_outermost = true;
		request.with_waits |= totals->noise.has_switches;
	}
	for (size_t side = 0; result == 0 && views[SIDE_OTHER] && side < 2; side++)
		if (!adopt_longer_sources(view_trace(views[side]), view_trace(views[!side])))
			result = fail_memory(error);
	for (size_t side = 0; result == 0 && side < 2 && views[side]; side++)
		result = total_by(views[side], &request, &rows[side], error);
	if (result == 0 && !pair_rows(totals, rows))
		result = fail_memory(error);
	FOR_EACH(pair, &totals->pairs)
		if (!kind_has(kind_of(totals, pair), TRAIT_OFF_CPU))
			noise_add_witness(&totals->noise, STATISTICS_OF(pair));
	free(rows[0].items);
	free(rows[1].items);
	return result;
}

static double sure_change_of_total(const struct paired_totals *totals, const struct row_pair *pair)
{
	struct sample samples[2];

	for (size_t side = 0; side < 2; side++) {
		const struct statistics *all = &pair->sides[side].statistics;
		const struct total_details *details = &pair->sides[side].details;

		samples[side] = (struct sample){ details->outermost_calls, details->outermost,
			                         details->waits };
		/*
		 * A call that runs until a deadline would seem faster once its pre-empted time is
		 * subtracted, so the minimum includes that time.
		 */
		samples[side].times.min = MAX(details->outermost.min, all->totals.min);
	}
	return sure_change(&totals->noise, STATISTICS_OF(pair), samples);
}

static double difference_of(const struct row_pair *pair, bool of_self)
{
	const struct statistics *base = &pair->sides[SIDE_BASE].statistics,
				*other = &pair->sides[SIDE_OTHER].statistics;

	return of_self ? (double)other->self - (double)base->self
	               : (double)other->total - (double)base->total;
}

/*
 * The part of the change in the direction of `sign` that noise cannot explain. A sure change in
 * self time is a sure change in total time too.
 */
static double sure_amount(const struct paired_totals *totals, const struct row_pair *pair,
                          bool of_self, double sign)
{
	double own = sign * sure_change_of_self(&totals->noise, STATISTICS_OF(pair));
	double whole = sign * sure_change_of_total(totals, pair);

	if (kind_has(kind_of(totals, pair), TRAIT_OFF_CPU))
		return kind_of(totals, pair) == KIND_BLOCKED ? whole : 0;
	return of_self ? own : fmax(own, whole);
}

bool pair_is_noise(const struct paired_totals *totals, const struct row_pair *pair, bool of_self)
{
	double difference = difference_of(pair, of_self);
	double sign = copysign(1, difference), sure = sure_amount(totals, pair, of_self, sign);

	/* A small sure change in self time does not make a large change in the callees sure. */
	if (!of_self && sure < fabs(difference) * MIN_SURE_SHARE &&
	    sign * sure_change_of_total(totals, pair) <= 0)
		sure = 0;
	return difference != 0 && sure <= 0;
}

static double run_time_of(const struct paired_totals *totals, enum diff_side side)
{
	const struct trace *trace = view_trace(totals->views[side]);

	FOR_EACH(pair, &totals->pairs)
		if (pair->sides[side].name)
			return (double)MIN(pair->sides[side].run_time,
			                   trace_times(trace).last - trace_times(trace).first);
	return 0;
}

static bool exceeds(uint64_t before, uint64_t after, double percent)
{
	return (double)after > (double)before * (1 + percent / 100);
}

bool pair_has_regressed(const struct paired_totals *totals, const struct row_pair *pair,
                        double percent)
{
	const struct total_row *base = &pair->sides[SIDE_BASE], *other = &pair->sides[SIDE_OTHER];
	const struct statistics *before = &base->statistics, *after = &other->statistics;

	/*
	 * The wall time must have grown too. A call that runs until a deadline gains undisturbed
	 * time whenever the base run was pre-empted more.
	 */
	if (!exceeds(before->total, after->total, percent) &&
	    !(before->calls >= ENOUGH_CALLS && !before->totals.estimates &&
	      !after->totals.estimates && exceeds(before->totals.min, after->totals.min, percent)))
		return false;
	if (!exceeds(undisturbed_time(base), undisturbed_time(other), percent) ||
	    kind_has(kind_of(totals, pair), TRAIT_OFF_CPU) ||
	    sure_amount(totals, pair, false, 1) <= (double)undisturbed_time(base) * percent / 100)
		return false;

	/*
	 * A new name may be an old function that was renamed, so it counts as growth only if the
	 * run took longer too.
	 */
	double run_time = run_time_of(totals, SIDE_OTHER);
	return (double)after->total >= run_time / 100 &&
	       (base->name || run_time - run_time_of(totals, SIDE_BASE) > (double)after->total / 2);
}
