#include "export/page/profile.h"

#include "analysis/call_tree.h"
#include "analysis/totals.h"

/* What is noted about one node of a call tree. */
struct note {
	uint32_t frame, path;
	uint64_t off_cpu;
};

void profile_free(struct profile *profile)
{
	free(profile->paths.items);
	free(profile->rows.items);
	map_free(&profile->paths_by_parent);
	map_free(&profile->rows_by_frame);
}

static void add_cost(struct cost *sum, struct cost cost)
{
	sum->calls += cost.calls;
	sum->total += cost.total;
	sum->self += cost.self;
	sum->off_cpu += cost.off_cpu;
	sum->total_estimates += cost.total_estimates;
	sum->self_estimates += cost.self_estimates;
}

static struct cost cost_of(const struct statistics *statistics, uint64_t off_cpu)
{
	return (struct cost){ statistics->calls,
		              statistics->total,
		              statistics->self,
		              off_cpu,
		              statistics->totals.estimates,
		              statistics->selves.estimates };
}

/* Finds the entry, and adds it if it is new. NULL when memory runs out. */
static struct entry *entry_for(entry_list *list, struct map *positions, uint32_t parent,
                               uint32_t frame)
{
	uint64_t key = (uint64_t)parent << 32 | frame, position = map_get(positions, key);

	if (!position && !(ARRAY_PUSH(list, (struct entry){ .parent = parent, .frame = frame }) &&
	                   map_set(positions, key, position = list->count)))
		return NULL;
	return &list->items[position - 1];
}

static bool take_notes(struct frames *frames, unsigned side, const struct call_tree *tree,
                       struct note *notes)
{
	struct view *view = frames->sides[side].grouping.view;

	for (size_t i = tree->nodes.count - 1; i > NO_NODE; i--) {
		const struct tree_node *node = &tree->nodes.items[i];

		notes[i].frame = node->parent == NO_NODE
		                         ? frame_of_program(frames, call_tree_name(view, node))
		                 : is_folded_node(node)
		                         ? FOLDED_FRAME
		                         : frame_of_function(frames, side, node->function);
		if (frames->list.items[notes[i].frame].kind == FRAME_OFF_CPU)
			notes[i].off_cpu = node->statistics.total;
		notes[node->parent].off_cpu += notes[i].off_cpu;
		if (notes[i].frame == NO_FRAME)
			return false;
	}
	return true;
}

static bool add_node(struct profile *profile, unsigned side, const struct tree_node *node,
                     struct note *note, uint32_t parent, bool is_outermost)
{
	struct cost cost = cost_of(&node->statistics, note->off_cpu);
	struct entry *path =
		entry_for(&profile->paths, &profile->paths_by_parent, parent, note->frame);

	if (!path)
		return false;
	if (is_folded_node(node))
		cost.self = cost.total;
	note->path = (uint32_t)(path - profile->paths.items);
	add_cost(&path->costs[side], cost);
	if (node->parent == NO_NODE) {
		add_cost(&profile->paths.items[0].costs[side], cost);
		return true;
	}
	/* A program's time is that of its outermost calls, and as exact as they are. */
	if (!profile->paths.items[parent].parent) {
		profile->paths.items[0].costs[side].self_estimates += cost.self_estimates;
		profile->paths.items[parent].costs[side].self_estimates += cost.self_estimates;
	}
	if (profile->folded_below[side])
		return true;

	struct entry *row = entry_for(&profile->rows, &profile->rows_by_frame, 0, note->frame);
	if (!is_outermost)
		cost.total = cost.off_cpu = 0;
	if (row)
		add_cost(&row->costs[side], cost);
	return row != NULL;
}

/*
 * Walks the tree depth first, to know which calls are recursive. The walk itself uses a loop, not
 * recursion.
 */
static bool add_nodes(struct profile *profile, unsigned side, const struct tree_node *nodes,
                      struct note *notes, size_t frame_count)
{
	AUTO_FREE uint32_t *open = calloc(frame_count, sizeof(*open));

	for (uint32_t at = nodes[NO_NODE].first_child; open && at;) {
		if (!add_node(profile, side, &nodes[at], &notes[at], notes[nodes[at].parent].path,
		              open[notes[at].frame]++ == 0))
			return false;

		uint32_t next = nodes[at].first_child;
		for (; !next && at; at = nodes[at].parent) {
			open[notes[at].frame]--;
			next = nodes[at].next_sibling;
		}
		at = next;
	}
	return open != NULL;
}

/* A tree that lacks paths cannot give the rows. */
static bool add_rows(struct profile *profile, struct frames *frames, unsigned side,
                     const struct call_tree *functions)
{
	FOR_EACH(node, &functions->nodes) {
		if (node->parent == NO_NODE)
			continue;

		uint32_t frame = frame_of_function(frames, side, node->function);
		struct entry *row = entry_for(&profile->rows, &profile->rows_by_frame, 0, frame);
		if (!row || frame == NO_FRAME)
			return false;
		add_cost(&row->costs[side], cost_of(&node->statistics, node->off_cpu));
	}
	return true;
}

static const char *mark_of(const struct total_row *row)
{
	if (row->unhooked_at)
		return row->is_sampled ? "partial count, estimated time" : "partial";
	return row->counted_at ? "only counted, estimated time" : "estimated time";
}

/* The calls that --budget has not recorded are in no path, but the table has them. */
static int add_unrecorded_rows(struct profile *profile, struct frames *frames, struct view *view,
                               unsigned side, struct error *error)
{
	total_list rows = { 0 };
	int status = total_by(view,
	                      &(struct analysis_request){ .by = frames->sides[side].grouping.kind },
	                      &rows, error);

	FOR_EACH(row, &rows) {
		if (status < 0 || !(row->is_sampled || row->counted_at || row->unhooked_at))
			continue;

		uint32_t frame = frame_of_row(frames, side, row);
		struct entry *entry =
			frame ? entry_for(&profile->rows, &profile->rows_by_frame, 0, frame) : NULL;
		if (!entry) {
			status = fail_memory(error);
			continue;
		}
		entry->costs[side] = cost_of(&row->statistics, entry->costs[side].off_cpu);
		frames->list.items[frame].marks[side] = mark_of(row);
	}
	free(rows.items);
	return status;
}

struct side_trees {
	struct call_tree paths, functions;
};

static int add_side(struct profile *profile, struct frames *frames, struct view *view,
                    unsigned side, const struct side_trees *trees, struct error *error)
{
	const struct call_tree *paths = &trees->paths;
	AUTO_FREE struct note *notes = calloc(paths->nodes.count + 1, sizeof(*notes));

	profile->folded_below[side] = paths->least_time;
	if (!notes || !ARRAY_EXTEND(&profile->paths, 1) ||
	    !take_notes(frames, side, paths, notes) ||
	    !add_nodes(profile, side, paths->nodes.items, notes, frames->list.count) ||
	    !add_rows(profile, frames, side, &trees->functions))
		return fail_memory(error);
	return trace_unhooked(view_trace(view), true)->count
	               ? add_unrecorded_rows(profile, frames, view, side, error)
	               : 0;
}

int profile_read(struct profile *profile, struct frames *frames, struct view *const views[SIDES],
                 size_t most_paths, struct error *error)
{
	const struct tree_part paths = { .most_paths = most_paths,
		                         .base = views[1] ? views[0] : NULL };
	struct analysis_request request = { .by = frames->sides[0].grouping.kind };
	struct side_trees trees[SIDES] = { 0 };
	struct tree_order orders[2 * SIDES];
	size_t count = 0;

	for (unsigned side = 0; side < SIDES; side++) {
		if (!views[side])
			continue;
		/* Only the spreads say how many self times are estimates. */
		request.with_spreads |= trace_counts(view_trace(views[side])).untimed > 0;
		request.only_estimates = request.with_spreads;
		orders[count++] = (struct tree_order){ views[side], paths, &trees[side].paths };
		orders[count++] = (struct tree_order){ views[side],
			                               { .shape = TREE_OF_FUNCTIONS },
			                               &trees[side].functions };
	}

	int status = call_trees_read_in_order(&request, orders, count, error);
	for (unsigned side = 0; side < SIDES; side++) {
		if (status == 0 && views[side])
			status = add_side(profile, frames, views[side], side, &trees[side], error);
		call_tree_free(&trees[side].paths);
		call_tree_free(&trees[side].functions);
	}
	return status;
}

static uint64_t length_of(const struct entry *entry)
{
	return MAX(entry->costs[0].total, entry->costs[1].total);
}

/* Of two with the same time, a caller stays ahead of its callee. */
static int longest_first(const void *left_position, const void *right_position, void *entries)
{
	const struct entry *left = (struct entry *)entries + *(const uint32_t *)left_position;
	const struct entry *right = (struct entry *)entries + *(const uint32_t *)right_position;

	if ((left->frame == FOLDED_FRAME) != (right->frame == FOLDED_FRAME))
		return left->frame == FOLDED_FRAME ? 1 : -1;
	return length_of(left) != length_of(right) ? COMPARE(length_of(right), length_of(left))
	                                           : COMPARE(left, right);
}

/* Returns an array with a flag for each entry. The caller frees it. */
static bool *choose_longest(const entry_list *list, size_t most)
{
	AUTO_FREE uint32_t *order = calloc(list->count + 1, sizeof(*order));
	bool *is_chosen = order ? calloc(list->count + 1, sizeof(*is_chosen)) : NULL;

	if (!is_chosen)
		return NULL;
	for (uint32_t i = 0; i < list->count; i++)
		order[i] = i;
	qsort_r(order, list->count, sizeof(*order), longest_first, list->items);
	for (size_t i = 0; i < MIN(most, list->count); i++)
		is_chosen[order[i]] = true;
	return is_chosen;
}

static bool prune_paths(struct profile *profile, size_t most)
{
	entry_list all = profile->paths, *kept = &profile->paths;
	AUTO_FREE bool *is_kept = choose_longest(&all, most);
	AUTO_FREE uint32_t *places = calloc(all.count, sizeof(*places));
	const uint64_t folded_below = MAX(profile->folded_below[0], profile->folded_below[1]);

	*kept = (entry_list){ 0 };
	map_free(&profile->paths_by_parent);

	bool is_fine = is_kept && places && ARRAY_PUSH(kept, all.items[0]);
	for (size_t i = 1; is_fine && i < all.count; i++) {
		const struct entry *path = &all.items[i];

		is_kept[i] &= is_kept[path->parent] && path->frame != FOLDED_FRAME;
		/* A shorter path might falsely seem to be missing on one side. */
		is_kept[i] &= length_of(path) >= folded_below || !all.items[path->parent].parent;
		profile->omitted_paths += !is_kept[i];
		if (!is_kept[path->parent])
			continue;

		struct entry *copy =
			entry_for(kept, &profile->paths_by_parent, places[path->parent],
		                  is_kept[i] ? path->frame : FOLDED_FRAME);
		is_fine = copy != NULL;
		for (unsigned side = 0; is_fine && side < SIDES; side++) {
			add_cost(&copy->costs[side], path->costs[side]);
			if (!is_kept[i])
				copy->costs[side].self = copy->costs[side].total;
		}
		if (is_fine && is_kept[i])
			places[i] = (uint32_t)(copy - kept->items);
		else
			profile->longest_omitted = MAX(
				profile->longest_omitted,
				path->frame == FOLDED_FRAME ? folded_below - 1 : length_of(path));
	}
	free(all.items);
	return is_fine;
}

static bool prune_rows(struct profile *profile, size_t most)
{
	AUTO_FREE bool *is_kept = choose_longest(&profile->rows, most);
	size_t count = 0;

	if (!is_kept)
		return false;
	for (size_t i = 0; i < profile->rows.count; i++)
		if (is_kept[i])
			profile->rows.items[count++] = profile->rows.items[i];
	profile->omitted_rows = profile->rows.count - count;
	profile->rows.count = count;
	return true;
}

bool profile_prune(struct profile *profile, size_t most_paths, size_t most_rows)
{
	return prune_paths(profile, most_paths) && prune_rows(profile, most_rows);
}
