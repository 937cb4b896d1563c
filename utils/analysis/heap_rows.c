#include "analysis/heap_rows.h"

#include "analysis/heap_wrappers.h"
#include "base/text.h"
#include "read/weighed_trace.h"

/* All functions of one name. */
struct named_function {
	struct trace_function record;
	const char *module;
	struct function_use use;
	uint64_t site;   /* the last that was seen in this trace, or 0 */
	uint32_t caller; /* the last that was seen, plus 1 */
	uint32_t row;    /* plus 1 */
	bool is_wrapper;
};

/* A function and the place of a call in it. A frame has one for itself, and for each inlined. */
struct call_label {
	uint32_t function, id;
	const char *site;
	uint32_t next; /* further in, plus 1 */
};

struct path_use {
	struct function_use sizes;
	uint32_t row; /* plus 1 */
};

struct matching {
	struct heap_rows *rows;
	bool has_sites;
	ARRAY(struct named_function) functions; /* as the rows' names */
	ARRAY(struct call_label) labels;
	ARRAY(struct path_use) paths;
	struct string_map name_positions;
	struct map label_ids;
	bool failed;

	/* Of the profile that is being added. */
	const struct heap_profile *profile;
	struct line_map *map;
	uint32_t *frame_labels; /* the outermost, plus 1 */
	uint32_t *stack_paths;  /* plus 1 */
};

static uint32_t name_function(struct matching *matching, const char *name,
                              struct trace_function record, const char *module)
{
	uint64_t position = string_map_get(&matching->name_positions, name);

	if (!position)
		matching->failed |=
			!ARRAY_PUSH(&matching->rows->names, name) ||
			!ARRAY_PUSH(&matching->functions,
		                    (struct named_function){ record, module, .site = 0 }) ||
			!string_map_set(&matching->name_positions, name,
		                        position = matching->functions.count);
	return (uint32_t)position - 1;
}

/* Returns its number, from 1, or 0 if it has none. */
static uint32_t name_site(struct matching *matching, const struct position *position,
                          const char **site)
{
	struct path_table *paths = &matching->rows->paths;
	AUTO_BUFFER struct buffer text = { 0 };

	if (!matching->has_sites || !position || !position->file)
		return 0;
	put_printable(&text, position->file->name, strlen(position->file->name));
	buffer_printf(&text, ":%u", position->line);

	uint64_t number = string_map_get(&paths->sites, buffer_text(&text));
	if (!number) {
		const char *kept = pool_string(&paths->pool, buffer_text(&text));

		number = paths->sites.table.count + 1;
		if ((matching->failed |= !kept || !string_map_set(&paths->sites, kept, number)))
			return 0;
	}
	*site = paths->sites.entries[number - 1].key;
	return (uint32_t)number;
}

/* Returns its position, plus 1. `position` may be NULL. */
static uint32_t add_label(struct matching *matching, uint32_t function,
                          const struct position *position, uint64_t frame, uint32_t next)
{
	struct call_label label = { function, .next = next };
	const uint64_t key = (uint64_t)name_site(matching, position, &label.site) << 32 | function;
	const uint64_t site = position && position->file ? position->line : frame;

	if (!(label.id = (uint32_t)map_get(&matching->label_ids, key)))
		matching->failed |= !map_set(&matching->label_ids, key,
		                             label.id = (uint32_t)matching->label_ids.count + 1);
	if ((matching->failed |= !ARRAY_PUSH(&matching->labels, label)))
		return 0;

	struct named_function *named = &matching->functions.items[function];
	named->use.has_many_sites |= named->site && named->site != site;
	named->site = site;
	return (uint32_t)matching->labels.count;
}

static uint32_t label_frame(struct matching *matching, uint64_t frame)
{
	struct view *view = matching->profile->view;
	const struct trace *trace = view_trace(view);
	const uint32_t id = (uint32_t)frame;
	const struct trace_function *record = trace_function(trace, id);
	const char *module = trace_module_name(trace, id);
	const struct position *position =
		record->name && record->module < trace_modules(trace)->count
			? position_at(matching->map, record->module,
	                              record->offset + (frame >> 32) - 1)
			: NULL;
	uint32_t label = 0;

	for (; position && position->caller; position = position->caller) {
		const struct source_function *inlined = position->function;

		label = add_label(matching,
		                  name_function(matching, inlined->name,
		                                (struct trace_function){ .name = inlined->symbol },
		                                module),
		                  position, frame, label);
	}
	return add_label(
		matching,
		name_function(matching, id ? view_name(view, id) : UNKNOWN_CODE, *record, module),
		position, frame, label);
}

static uint32_t add_steps(struct matching *matching, uint32_t path, uint32_t first_label)
{
	for (uint32_t next = first_label; next && !matching->failed;) {
		const struct call_label *label = &matching->labels.items[next - 1];

		path = add_path_step(&matching->rows->paths,
		                     (struct path_step){ path, label->function, label->site },
		                     label->id);
		matching->failed |= path == UNKNOWN_PATH;
		next = label->next;
	}
	return matching->failed ? 0 : path;
}

static uint32_t add_frame(struct matching *matching, uint32_t path, uint32_t stack)
{
	const struct heap_profile *profile = matching->profile;
	const uint32_t frame = profile->stacks.steps.items[stack].function;

	if (!matching->frame_labels[frame])
		matching->frame_labels[frame] = label_frame(matching, profile->frames.items[frame]);
	return add_steps(matching, path, matching->frame_labels[frame]);
}

/* It has the frames that the profile's own path has. The recursion ends after MAX_HEAP_FRAMES. */
static uint32_t path_of_stack(struct matching *matching, uint32_t stack)
{
	const struct heap_profile *profile = matching->profile;
	const uint32_t shown = profile->stack_paths[stack];

	if (shown && !matching->stack_paths[stack]) {
		const uint32_t parent = profile->stacks.steps.items[stack].parent;
		const uint32_t outer = path_of_stack(matching, parent);

		matching->stack_paths[stack] = 1 + (shown == profile->stack_paths[parent]
		                                            ? outer
		                                            : add_frame(matching, outer, stack));
	}
	return shown ? matching->stack_paths[stack] - 1 : 0;
}

static void widen(struct function_use *use, uint64_t least_size, uint64_t most_size)
{
	if (!most_size)
		return;
	use->least_size = use->most_size ? MIN(use->least_size, least_size) : least_size;
	use->most_size = MAX(use->most_size, most_size);
}

static struct heap_row *row_at(struct matching *matching, heap_row_list *list, uint32_t *position)
{
	if (!*position && ARRAY_PUSH(list, (struct heap_row){ 0 }))
		*position = (uint32_t)list->count;
	matching->failed |= !*position;
	return *position ? &list->items[*position - 1] : NULL;
}

static void add_tally(struct matching *matching, const struct heap_tally *tally, size_t side)
{
	uint32_t path = path_of_stack(matching, tally->stack);

	if (!path)
		path = tally->path ? add_frame(matching, 0, tally->stack)
		                   : add_steps(matching, 0, label_frame(matching, 0));
	if ((matching->failed |=
	     !ARRAY_EXTEND(&matching->paths, matching->rows->paths.steps.count)))
		return;

	struct path_use *use = &matching->paths.items[path];
	struct heap_row *row = row_at(matching, &matching->rows->of_paths, &use->row);
	if (!row)
		return;
	row->path = path;
	heap_sums_add(&row->sums[side], &tally->sums);
	widen(&use->sizes, tally->least_size, tally->most_size);
}

static void add_profile(struct matching *matching, const struct heap_profile *profile, size_t side)
{
	AUTO_FREE uint32_t *frame_labels = calloc(profile->frames.count + 1, sizeof(uint32_t));
	AUTO_FREE uint32_t *stack_paths = calloc(profile->stacks.steps.count + 1, sizeof(uint32_t));

	matching->profile = profile;
	matching->map = matching->rows->maps[side] = line_map_create(profile->view, NULL);
	matching->frame_labels = frame_labels;
	matching->stack_paths = stack_paths;
	matching->failed |= !matching->map || !frame_labels || !stack_paths;
	FOR_EACH(function, &matching->functions)
		function->site = 0;
	FOR_EACH(tally, &profile->tallies)
		if (!matching->failed)
			add_tally(matching, tally, side);
}

/* A step comes after its parent, so one pass hands the sizes outwards. */
static void find_wrappers(struct matching *matching)
{
	const struct path_step *steps = matching->rows->paths.steps.items;

	for (size_t path = matching->paths.count; path-- > 1;) {
		const struct function_use *sizes = &matching->paths.items[path].sizes;
		const uint32_t parent = steps[path].parent;
		struct named_function *function = &matching->functions.items[steps[path].function];

		widen(&function->use, sizes->least_size, sizes->most_size);
		widen(&matching->paths.items[parent].sizes, sizes->least_size, sizes->most_size);
		if (!parent)
			continue;
		function->use.has_many_callers |=
			function->caller && function->caller != steps[parent].function + 1;
		function->caller = steps[parent].function + 1;
	}
	FOR_EACH(function, &matching->functions)
		function->is_wrapper =
			is_heap_wrapper(&function->record, function->module, &function->use);
}

/* A path that has nothing but wrappers is put down to its innermost function. */
static void add_to_function(struct matching *matching, struct heap_row *of_path)
{
	struct heap_rows *rows = matching->rows;
	const struct path_step *steps = rows->paths.steps.items;
	uint32_t own = of_path->path;

	while (own && matching->functions.items[steps[own].function].is_wrapper)
		own = steps[own].parent;
	of_path->own_path = own = own ? own : of_path->path;
	of_path->name = heap_step_name(rows, own);

	struct heap_row *row = row_at(matching, &rows->of_functions,
	                              &matching->functions.items[steps[own].function].row);
	for (size_t side = 0; row && side < COUNT_OF(row->sums); side++) {
		row->name = of_path->name;
		heap_sums_add(&row->sums[side], &of_path->sums[side]);
	}
}

bool heap_rows_make(struct heap_rows *rows, const struct heap_profile *profiles, size_t count)
{
	struct matching matching = { .rows = rows, .has_sites = count == 1 };

	*rows = (struct heap_rows){ 0 };
	for (size_t side = 0; side < count; side++)
		add_profile(&matching, &profiles[side], side);
	if (!matching.failed)
		find_wrappers(&matching);
	FOR_EACH(row, &rows->of_paths)
		if (!matching.failed)
			add_to_function(&matching, row);
	free(matching.functions.items);
	free(matching.labels.items);
	free(matching.paths.items);
	string_map_free(&matching.name_positions);
	map_free(&matching.label_ids);
	return !matching.failed;
}

void heap_rows_free(struct heap_rows *rows)
{
	free(rows->of_functions.items);
	free(rows->of_paths.items);
	path_table_free(&rows->paths);
	free(rows->names.items);
	for (size_t side = 0; side < COUNT_OF(rows->maps); side++)
		if (rows->maps[side])
			line_map_free(rows->maps[side]);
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
