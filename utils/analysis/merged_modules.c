#include "analysis/merged_modules.h"

#include "analysis/merged_totals.h"
#include "analysis/module_samples.h"
#include "read/samples.h"

static int add_up_member(void *sample_count, struct view *view,
                         const struct analysis_request *request, total_list *rows,
                         struct error *error)
{
	struct paired_totals totals = { .views = { view } };
	uint64_t count = 0;
	int result = compare_totals(&totals, *request, false, error);

	if (result == 0 && trace_has_samples(view_trace(view)))
		result = apply_module_samples(&totals, &count, error);
	*(uint64_t *)sample_count += count >= ENOUGH_SAMPLES ? count : 0;
	FOR_EACH(pair, &totals.pairs)
		if (result == 0 && !ARRAY_PUSH(rows, pair->sides[SIDE_BASE]))
			result = fail_memory(error);
	free(totals.pairs.items);
	return result;
}

int merge_module_totals(struct paired_totals *totals, const struct analysis_request *request,
                        uint64_t *sample_count, struct error *error)
{
	total_list rows = { 0 };
	int result = merge_totals(totals->views[SIDE_BASE], request, add_up_member, sample_count,
	                          &rows, error);

	FOR_EACH(row, &rows)
		if (result == 0 &&
		    !ARRAY_PUSH(&totals->pairs, (struct row_pair){ .sides[SIDE_BASE] = *row }))
			result = fail_memory(error);
	free(rows.items);
	return result;
}
