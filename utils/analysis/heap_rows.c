#include "analysis/heap_rows.h"

#include "analysis/heap_wrappers.h"
#include "read/weighed_trace.h"

struct matching {
	struct heap_rows *rows;
	struct string_map name_positions, wrappers;
	struct map function_rows, path_rows; /* their positions, plus 1 */
	bool failed;
};

static uint32_t add_step(struct matching *matching, uint32_t parent, const char *name)
{
	struct heap_rows *rows = matching->rows;
	uint64_t position = string_map_get(&matching->name_positions, name);

	if (!position)
		matching->failed |= !ARRAY_PUSH(&rows->names, name) ||
		                    !string_map_set(&matching->name_positions, name,
		                                    position = rows->names.count);

	const uint32_t path = add_path_step(
		&rows->paths, (struct path_step){ parent, (uint32_t)position - 1, NULL },
		(uint32_t)position);
	matching->failed |= path == UNKNOWN_PATH;
	return path;
}

/* A path that has nothing but wrappers is put down to its innermost function. */
static uint32_t without_wrappers(const struct matching *matching, uint32_t path)
{
	const struct heap_rows *rows = matching->rows;
	uint32_t own = path;

	while (own && string_map_get(&matching->wrappers, heap_step_name(rows, own)))
		own = rows->paths.steps.items[own].parent;
	return own ? own : path;
}

static struct heap_row *row_for(struct matching *matching, heap_row_list *list,
                                struct map *positions, uint32_t key)
{
	uint64_t position = map_get(positions, key);

	if (!position)
		matching->failed |= !ARRAY_PUSH(list, (struct heap_row){ 0 }) ||
		                    !map_set(positions, key, position = list->count);
	return matching->failed ? NULL : &list->items[position - 1];
}

static void add_tally(struct matching *matching, uint32_t path, const struct heap_sums *sums,
                      size_t side)
{
	struct heap_rows *rows = matching->rows;
	struct heap_row *of_path = row_for(matching, &rows->of_paths, &matching->path_rows, path);

	if (!of_path)
		return;
	if (!of_path->path) {
		of_path->path = path;
		of_path->own_path = without_wrappers(matching, path);
		of_path->name = heap_step_name(rows, of_path->own_path);
	}
	heap_sums_add(&of_path->sums[side], sums);

	struct heap_row *of_function =
		row_for(matching, &rows->of_functions, &matching->function_rows,
	                rows->paths.steps.items[of_path->own_path].function);
	if (!of_function)
		return;
	of_function->name = of_path->name;
	heap_sums_add(&of_function->sums[side], sums);
}

static void add_profile(struct matching *matching, const struct heap_profile *profile, size_t side)
{
	const size_t count = profile->paths.steps.count;
	AUTO_FREE uint32_t *matches = calloc(count + 1, sizeof(*matches));

	matching->failed |= !matches;
	for (size_t path = 1; path < count && !matching->failed; path++) {
		const struct path_step *step = &profile->paths.steps.items[path];

		matches[path] = add_step(matching, matches[step->parent],
		                         step->function ? view_name(profile->view, step->function)
		                                        : UNKNOWN_CODE);
	}
	FOR_EACH(tally, &profile->tallies) {
		const uint32_t path = matching->failed ? 0
		                      : tally->path    ? matches[tally->path]
		                                       : add_step(matching, 0, UNKNOWN_CODE);

		if (!matching->failed)
			add_tally(matching, path, &tally->sums, side);
	}
}

/* A wrapper in either trace is one in both, or its allocations would seem to have moved. */
bool heap_rows_make(struct heap_rows *rows, const struct heap_profile *profiles, size_t count)
{
	struct matching matching = { .rows = rows };

	*rows = (struct heap_rows){ 0 };
	for (size_t side = 0; side < count; side++)
		matching.failed |= !find_heap_wrappers(&profiles[side], &matching.wrappers);
	for (size_t side = 0; side < count; side++)
		add_profile(&matching, &profiles[side], side);
	string_map_free(&matching.name_positions);
	string_map_free(&matching.wrappers);
	map_free(&matching.function_rows);
	map_free(&matching.path_rows);
	return !matching.failed;
}

void heap_rows_free(struct heap_rows *rows)
{
	free(rows->of_functions.items);
	free(rows->of_paths.items);
	path_table_free(&rows->paths);
	free(rows->names.items);
}

struct row_order {
	enum heap_figure figure;
	bool is_comparison;
};

static int64_t rank_of(const struct heap_row *row, enum heap_figure figure, bool is_comparison)
{
	const uint64_t base = row->sums[0].figures[figure];

	return (int64_t)(is_comparison ? row->sums[1].figures[figure] - base : base);
}

static int by_rank(const void *left_row, const void *right_row, void *context)
{
	const struct heap_row *left = left_row, *right = right_row;
	const struct row_order *order = context;
	int result = COMPARE(rank_of(right, order->figure, order->is_comparison),
	                     rank_of(left, order->figure, order->is_comparison));

	if (!result)
		result = COMPARE(rank_of(right, HEAP_BYTES, order->is_comparison),
		                 rank_of(left, HEAP_BYTES, order->is_comparison));
	result = result ? result : strcmp(left->name, right->name);
	return result ? result : COMPARE(left->path, right->path);
}

void heap_rows_sort(heap_row_list *rows, enum heap_figure figure, bool is_comparison)
{
	if (rows->count)
		qsort_r(rows->items, rows->count, sizeof(*rows->items), by_rank,
		        &(struct row_order){ figure, is_comparison });
}
