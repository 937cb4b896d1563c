/*
 * Makes the usual tree, from the outermost calls down. A call whose path is short by the sketch
 * gets no children, except for the times off the CPU within it.
 */
#include "analysis/tree_builder.h"

enum {
	SHORTCUT_BITS = 15,
	SHORTCUT_BITS_FOR_MANY = 18,
};

/* In a step: a time off the CPU, which counts even within a short call. */
#define OFF_CPU_STEP (1U << 31)

struct level {
	uint32_t node;   /* gets the call's figures; or NO_NODE */
	uint32_t parent; /* of its callees; NO_NODE in a short call */
};

/* A cache entry for a recently found child. The hash of its path says where it lies. */
struct shortcut {
	uint64_t key;
	struct level level;
};

/* A call, and the node that gets its figures. */
struct placed_call {
	const struct event *event;
	uint32_t node;
};

struct worker {
	_Alignas(64) struct focus focus;

	ARRAY(uint64_t) open_hashes; /* by depth: the image's, and then those of the open calls */

	struct call_tree tree;
	ARRAY(struct level) levels; /* as `open_hashes` */
	struct shortcut *shortcuts;
	unsigned shortcut_bits;
	uint32_t *steps; /* by function: what tells it from its siblings in a key */
};

/*
 * Gives each call the hash of its path, and prefetches its entry in a table that the hash's top
 * bits index. False when memory runs out.
 */
ALWAYS_INLINE bool hash_paths(const struct tree_job *job, struct worker *worker,
                              struct call_list calls, uint64_t *next, const void *table,
                              unsigned bits, size_t entry_size)
{
	const uint32_t *name_hashes = job->sketch.name_hashes, base = worker->focus.depth;
	uint64_t *hashes = worker->open_hashes.items;
	size_t depth_limit = MAX(worker->open_hashes.count, 2) - 2;

	FOR_EACH_CALL(item, calls)
	{
		const struct event *call = *item;
		size_t depth = call->depth - base;

		if (UNLIKELY(depth - 1 >= depth_limit)) {
			if (!ARRAY_EXTEND(&worker->open_hashes, depth + 2))
				return false;
			hashes = worker->open_hashes.items;
			depth_limit = worker->open_hashes.count - 2;
			hashes[0] = job->sketch.tasks[call->task].hash;
		}

		uint64_t hash = *next++ = hashes[depth + 1] =
			extend_hash(hashes[depth], name_hashes[call->function]);
		__builtin_prefetch((const char *)table + (hash >> (64 - bits)) * entry_size);
	}
	return true;
}

static bool survey_stretch(const struct tree_job *job, struct sketch_layer *layer,
                           struct worker *worker, struct call_list calls)
{
	const unsigned bits = job->sketch.bits;
	const uint32_t base = worker->focus.depth;
	uint64_t *cells = layer->cells, hashes[MAX_LISTED_CALLS], *hash = hashes;

	if (!hash_paths(job, worker, calls, hashes, cells, bits, sizeof(*cells)))
		return false;
	FOR_EACH_CALL(item, calls)
	{
		const struct event *call = *item;
		uint64_t *cell = &cells[*hash++ >> (64 - bits)];

		if (UNLIKELY(!is_counted(call)))
			continue;
		if (UNLIKELY(call->depth == base))
			*image_time_in(&job->sketch, layer, call->task) += call->total;
		*cell += call->total;
	}
	return true;
}

static bool survey_calls(struct tree_job *job, unsigned worker_index, struct call_list calls)
{
	struct worker *worker = (struct worker *)job->workers + worker_index;
	struct sketch_layer *layer = path_sketch_layer(&job->sketch, worker_index);

	for (struct call_list stretch;
	     layer && focus_on_next(&job->source, &worker->focus, &calls, &stretch);)
		if (!survey_stretch(job, layer, worker, stretch))
			return false;
	return layer != NULL;
}

/* All the calls within a short one have the key 0, whose level is all 0 too. */
static inline uint64_t key_of(uint32_t parent, uint32_t step)
{
	return (uint64_t)parent << 32 | (step & (-(uint32_t)(parent != NO_NODE) | OFF_CPU_STEP));
}

static inline size_t shortcut_of(uint32_t parent, uint64_t hash, unsigned bits)
{
	return hash >> (64 - bits) & -(uint64_t)(parent != NO_NODE);
}

/* Finds or makes the node of a call in a long one. False when memory runs out. */
static bool place_in_long_call(const struct tree_job *job, struct worker *worker,
                               const struct event *call, uint64_t hash, struct level *levels)
{
	const struct tree_source *source = &job->source;
	const struct path_sketch *sketch = &job->sketch;
	const bool is_pruned = is_pruned_tree(&source->part);
	const bool is_outermost = call->depth == worker->focus.depth;
	bool is_short = is_pruned && !is_outermost &&
	                !(worker->steps[call->function] & OFF_CPU_STEP) &&
	                !may_be_long(sketch, hash, call->task);
	uint32_t node = call_tree_child(&worker->tree, levels->parent,
	                                is_short && source->part.most_paths
	                                        ? FOLDED_CALLS
	                                        : group_of(&source->grouping, call->function),
	                                call->start, call->task);

	levels[1] = (struct level){ node, is_short ? NO_NODE : node };
	return node != NO_NODE;
}

static bool place_off_cpu_in_short_call(const struct tree_job *job, struct worker *worker,
                                        const struct event *call, size_t depth)
{
	const struct {
		struct level *items;
		size_t count;
	} open = { worker->levels.items, depth };
	const struct level *short_call = &open.items[PARTITION_POINT(level, &open, level->parent)];
	uint32_t node = call_tree_child(&worker->tree, short_call->node,
	                                group_of(&job->source.grouping, call->function),
	                                call->start, call->task);

	open.items[depth + 1] = (struct level){ node, NO_NODE };
	return node != NO_NODE;
}

/* Sets the call's level. False when memory runs out. */
static bool place_call(const struct tree_job *job, struct worker *worker, const struct event *call,
                       uint64_t hash)
{
	const struct trace_function *function =
		trace_function(trace_of(&job->source), call->function);
	size_t depth = call->depth - worker->focus.depth;

	if (!ARRAY_EXTEND(&worker->levels, depth + 2))
		return false;

	struct level *levels = &worker->levels.items[depth];
	if (has_trait(function, TRAIT_EVENT)) {
		/* Only a damaged trace has calls inside an event. They count as its caller's. */
		levels[1] = (struct level){ NO_NODE, depth ? levels->parent : NO_NODE };
		return true;
	}
	if (!depth && !(levels->parent = call_tree_child(&worker->tree, NO_NODE,
	                                                 job->source.images[call->task],
	                                                 call->start, call->task)))
		return false;
	if (!levels->parent && (worker->steps[call->function] & OFF_CPU_STEP))
		return place_off_cpu_in_short_call(job, worker, call, depth);
	levels[1] = (struct level){ 0 };
	if (levels->parent && !place_in_long_call(job, worker, call, hash, levels))
		return false;

	uint64_t key = key_of(levels->parent, worker->steps[call->function]);
	worker->shortcuts[shortcut_of(levels->parent, hash, worker->shortcut_bits)] =
		(struct shortcut){ key, levels[1] };
	return true;
}

/* The fast path. Returns the first item that it has not placed. */
static const struct event *const *place_known_calls(struct worker *worker, struct call_list calls,
                                                    const uint64_t *hash,
                                                    struct placed_call **placed)
{
	struct shortcut *shortcuts = worker->shortcuts;
	struct level *levels = worker->levels.items;
	struct placed_call *next = *placed;
	const uint32_t *steps = worker->steps, base = worker->focus.depth;
	const unsigned bits = worker->shortcut_bits;
	const size_t depth_limit = MAX(worker->levels.count, 2) - 2;

	for (; calls.begin < calls.end; calls.begin++) {
		const struct event *event = *calls.begin;
		size_t depth = event->depth - base;

		if (UNLIKELY(depth - 1 >= depth_limit))
			break;

		uint64_t key = key_of(levels[depth].parent, steps[event->function]);
		const struct shortcut *shortcut =
			&shortcuts[shortcut_of(levels[depth].parent, *hash++, bits)];
		if (UNLIKELY(shortcut->key != key))
			break;

		struct level level = levels[depth + 1] = shortcut->level;
		*next++ = (struct placed_call){ event, level.node };
	}
	*placed = next;
	return calls.begin;
}

/* A whole list often lies within a short call. Returns the first item that may need a node. */
static const struct event *const *pass_folded_calls(struct worker *worker, struct call_list calls)
{
	struct level *levels = worker->levels.items;
	const uint32_t *steps = worker->steps, base = worker->focus.depth;
	const size_t depth_limit = MAX(worker->levels.count, 2) - 2;

	FOR_EACH_CALL(item, calls)
	{
		size_t depth = (*item)->depth - base;

		if (depth - 1 >= depth_limit ||
		    key_of(levels[depth].parent, steps[(*item)->function]))
			return item;
		levels[depth + 1] = (struct level){ 0 };
	}
	return calls.end;
}

static bool build_stretch(const struct tree_job *job, struct worker *worker, struct call_list calls)
{
	struct placed_call placed[MAX_LISTED_CALLS], *end = placed, *kept = placed;
	uint64_t hashes[MAX_LISTED_CALLS];

	calls.begin = pass_folded_calls(worker, calls);
	if (!hash_paths(job, worker, calls, hashes, worker->shortcuts, worker->shortcut_bits,
	                sizeof(struct shortcut)))
		return false;
	while ((calls.begin = place_known_calls(worker, calls, &hashes[end - placed], &end)) <
	       calls.end) {
		const struct event *event = *calls.begin++;

		if (!place_call(job, worker, event, hashes[end - placed]))
			return false;
		*end++ = (struct placed_call){
			event, worker->levels.items[event->depth - worker->focus.depth + 1].node
		};
	}

	/* A branch on whether a call is folded would often be mispredicted. */
	struct tree_node *nodes = worker->tree.nodes.items;
	for (const struct placed_call *call = placed; call < end; call++) {
		uint32_t node = call->node;

		*kept = *call;
		kept += node != NO_NODE;
	}

	const bool with_spreads = job->source.request->with_spreads;
	for (const struct placed_call *call = placed; call < kept; call++)
		if (LIKELY(call->event->kind == EVENT_EXIT))
			tree_node_add(&nodes[call->node], call->event, with_spreads);
	return true;
}

/* A deep stack takes memory in any case, and the exports need all of it to merge its recursion. */
static bool is_too_large(const struct tree_job *job, const struct call_tree *tree, size_t depth)
{
	return tree->nodes.count - MIN(tree->nodes.count, 2 * depth) > job->most_nodes;
}

static bool start_worker(const struct tree_job *job, struct worker *worker)
{
	const trace_function_list *functions = trace_functions(trace_of(&job->source));

	worker->shortcut_bits =
		job->source.part.most_paths ? SHORTCUT_BITS_FOR_MANY : SHORTCUT_BITS;
	worker->shortcuts = calloc((size_t)1 << worker->shortcut_bits, sizeof(*worker->shortcuts));
	worker->steps = calloc(functions->count + 1, sizeof(*worker->steps));
	if (!worker->shortcuts || !worker->steps)
		return false;
	for (uint32_t i = 0; i < functions->count; i++) {
		const struct trace_function *function = &functions->items[i];

		/* Namesakes have one hash, and would displace each other under two keys. */
		worker->steps[i] = job->source.groups && has_trait(function, TRAIT_CODE)
		                           ? job->source.groups[i]
		                           : i;
		worker->steps[i] |= has_trait(function, TRAIT_OFF_CPU) ? OFF_CPU_STEP : 0;
	}
	return ARRAY_EXTEND(&worker->tree.nodes, 1);
}

static bool build_calls(struct tree_job *job, unsigned worker_index, struct call_list calls)
{
	struct worker *worker = (struct worker *)job->workers + worker_index;

	if (!worker->shortcuts && !start_worker(job, worker))
		return false;
	for (struct call_list stretch;
	     focus_on_next(&job->source, &worker->focus, &calls, &stretch);)
		if (!build_stretch(job, worker, stretch))
			return false;
	if (is_too_large(job, &worker->tree, worker->levels.count))
		job->is_too_large = true;
	return !job->is_too_large;
}

static bool merge_worker(struct tree_job *job, void *context)
{
	struct worker *worker = context, *workers = job->workers;
	size_t depth = 0;

	if (worker == workers) {
		*job->tree = worker->tree;
		worker->tree = (struct call_tree){ 0 };
	}
	if (!merge_nodes(&job->source, worker->tree.nodes.items, worker->tree.nodes.count,
	                 job->tree))
		return false;
	for (size_t i = 0; i < MAX_WORKERS; i++)
		depth = MAX(depth, workers[i].levels.count);
	job->is_too_large = is_too_large(job, job->tree, depth);
	return true;
}

static void release_worker(void *context)
{
	struct worker *worker = context;

	call_tree_free(&worker->tree);
	free(worker->open_hashes.items);
	free(worker->levels.items);
	free(worker->shortcuts);
	free(worker->steps);
}

const struct tree_builder callee_builder = {
	.worker_size = sizeof(struct worker),
	.survey = survey_calls,
	.build = build_calls,
	.merge = merge_worker,
	.release = release_worker,
};
