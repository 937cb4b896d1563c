#include "analysis/tree_building.h"

enum {
	SHORTCUT_BITS = 15,
};

/* A cache entry for a recently found child. Its key has the function's own id, not its group's. */
struct shortcut {
	uint64_t key;
	uint32_t child;
	bool is_short;
};

struct worker {
	_Alignas(64) struct call_tree tree;
	ARRAY(uint32_t) parents; /* by depth: the image's node, and then those of the open calls */
	struct shortcut *shortcuts;
	ARRAY(uint64_t) hashes; /* by node, if there is a sketch */
	uint32_t short_depth;   /* of the open call whose callees get no nodes, plus 1; or 0 */
};

struct builder {
	const struct grouping *grouping;
	bool with_spreads;
	const struct path_sketch *sketch; /* NULL for a whole tree */
	bool folds_siblings;              /* the short callees of a path share one node */
	const bool *is_off_cpu;           /* by function, if there is a sketch */
	size_t most_nodes;
	atomic_bool is_too_large;
	struct worker workers[MAX_WORKERS];
};

static inline uint64_t key_of(uint32_t parent, uint32_t function)
{
	return (uint64_t)parent << 32 | function;
}

/*
 * Each look-up depends on the one that found its parent. The parent is not hashed, to keep that
 * chain short.
 */
static inline struct shortcut *shortcut_for(struct shortcut *shortcuts, uint32_t parent,
                                            uint32_t function)
{
	return &shortcuts[(parent + (function * 0x9e3779b9U >> (32 - SHORTCUT_BITS))) %
	                  (1U << SHORTCUT_BITS)];
}

static bool take_entry(const struct builder *builder, struct worker *worker,
                       const struct event *entry)
{
	const struct trace *trace = view_trace(builder->grouping->view);

	if (!ARRAY_EXTEND(&worker->parents, (size_t)entry->depth + 2))
		return false;

	uint32_t *parents = &worker->parents.items[entry->depth];
	if (!entry->depth &&
	    !(parents[0] = call_tree_child(&worker->tree, NO_NODE,
	                                   trace_task(trace, entry->task)->record.image,
	                                   entry->start, entry->task)))
		return false;

	const struct path_sketch *sketch = builder->sketch;
	uint64_t hash = !sketch ? 0
	                        : path_hash(sketch,
	                                    entry->depth ? worker->hashes.items[parents[0]]
	                                                 : image_hash(sketch, entry->task),
	                                    entry->function);
	bool is_short = sketch && entry->depth && !may_be_long(sketch, hash, entry->task);
	parents[1] = call_tree_child(&worker->tree, parents[0],
	                             is_short && builder->folds_siblings
	                                     ? FOLDED_CALLS
	                                     : group_of(builder->grouping, entry->function),
	                             entry->start, entry->task);
	if (!parents[1] || (sketch && !ARRAY_EXTEND(&worker->hashes, worker->tree.nodes.count)))
		return false;
	if (sketch)
		worker->hashes.items[parents[1]] = hash;
	worker->short_depth = is_short ? entry->depth + 1 : 0;
	*shortcut_for(worker->shortcuts, parents[0], entry->function) =
		(struct shortcut){ key_of(parents[0], entry->function), parents[1], is_short };
	return true;
}

/* Adds a short call to its node, and passes over its callees. Returns the event after them. */
static inline const struct event *take_short_call(const struct builder *builder,
                                                  struct worker *worker, const struct event *event,
                                                  const struct event *end)
{
	const uint32_t depth = worker->short_depth;
	struct tree_node *node = &worker->tree.nodes.items[worker->parents.items[depth]];

	for (; event < end; event++) {
		if (UNLIKELY(event->kind == EVENT_GAP))
			continue;
		if (builder->is_off_cpu[event->function])
			node->folded_off_cpu += event->total & counted_mask(event);
		if (event->depth < depth) {
			tree_node_add(node, event, builder->with_spreads);
			worker->short_depth = 0;
			return event + 1;
		}
	}
	return event;
}

static bool take_event(const struct builder *builder, struct worker *worker,
                       const struct event *event)
{
	const struct trace *trace = view_trace(builder->grouping->view);

	if (event->kind == EVENT_GAP)
		return true;
	if (has_trait(trace_function(trace, event->function), TRAIT_EVENT)) {
		/*
		 * Only a damaged trace has calls inside an event. They are attributed to the
		 * event's caller.
		 */
		if (!ARRAY_EXTEND(&worker->parents, (size_t)event->depth + 2))
			return false;
		worker->parents.items[event->depth + 1] = worker->parents.items[event->depth];
		return true;
	}
	if (event->kind == EVENT_ENTRY)
		return take_entry(builder, worker, event);
	tree_node_add(&worker->tree.nodes.items[worker->parents.items[event->depth + 1]], event,
	              builder->with_spreads);
	return true;
}

/*
 * The fast path, which handles the usual events without any function call. Returns the first event
 * that it has not handled.
 */
static const struct event *take_plain_events(struct worker *worker, const struct event *event,
                                             const struct event *end, bool with_spreads)
{
	struct shortcut *shortcuts = worker->shortcuts;
	struct tree_node *nodes = worker->tree.nodes.items;
	uint32_t *parents = worker->parents.items;
	const size_t depth_limit = MAX(worker->parents.count, 2) - 2;

	if (event == end || event->depth - 1 >= depth_limit)
		return event;
	for (uint32_t node = parents[event->depth + (event->kind == EVENT_EXIT)]; event < end;
	     event++) {
		size_t depth = event->depth;

		if (UNLIKELY(rare_flags(event) || depth - 1 >= depth_limit))
			break;
		if (event->kind == EVENT_EXIT) {
			/* An event has no node of its own, and has its caller's here. */
			if (UNLIKELY(node == parents[depth]))
				break;
			tree_node_add(&nodes[node], event, with_spreads);
			node = parents[depth];
			continue;
		}

		const struct shortcut *shortcut = shortcut_for(shortcuts, node, event->function);
		if (UNLIKELY(event->kind != EVENT_ENTRY ||
		             shortcut->key != key_of(node, event->function)))
			break;
		node = parents[depth + 1] = shortcut->child;
		if (shortcut->is_short) {
			worker->short_depth = (uint32_t)depth + 1;
			return event + 1;
		}
	}
	return event;
}

/* A deep stack takes memory in any case, and the exports need all of it to merge its recursion. */
static bool is_too_large(const struct builder *builder, const struct call_tree *tree, size_t depth)
{
	return tree->nodes.count - MIN(tree->nodes.count, 2 * depth) > builder->most_nodes;
}

static bool take_batch(void *context, unsigned worker_index, const struct batch *batch)
{
	struct builder *builder = context;
	struct worker *worker = &builder->workers[worker_index];

	if (!worker->shortcuts &&
	    (!ARRAY_EXTEND(&worker->tree.nodes, 1) ||
	     !(worker->shortcuts = calloc(1 << SHORTCUT_BITS, sizeof(*worker->shortcuts)))))
		return false;
	for (const struct event *event = batch->begin; event < batch->end;) {
		if (worker->short_depth) {
			event = take_short_call(builder, worker, event, batch->end);
			continue;
		}
		event = take_plain_events(worker, event, batch->end, builder->with_spreads);
		if (event < batch->end && !worker->short_depth &&
		    !take_event(builder, worker, event++))
			return false;
	}
	if (is_too_large(builder, &worker->tree, worker->parents.count))
		builder->is_too_large = true;
	return !builder->is_too_large;
}

bool merge_nodes(const struct grouping *grouping, const struct tree_node *nodes, size_t count,
                 struct call_tree *into)
{
	const struct trace *trace = view_trace(grouping->view);
	AUTO_FREE uint32_t *places = calloc(count + 1, sizeof(*places));

	for (size_t i = 1; places && i < count; i++) {
		struct tree_node node = nodes[i];
		bool has_function = node.parent != NO_NODE && !is_folded_node(&node);

		if (node.parent >= i || node.task >= trace_tasks(trace)->count ||
		    (has_function && node.function >= trace_functions(trace)->count))
			return false;
		if (has_function)
			node.function = group_of(grouping, node.function);
		if (!(places[i] = call_tree_merge(into, places[node.parent], &node)))
			return false;
	}
	return places != NULL;
}

static int build(const struct tree_source *source, struct builder *builder, struct call_tree *tree,
                 struct error *error)
{
	builder->grouping = source->grouping;
	builder->with_spreads = source->request->with_spreads;

	int result = tree_source_read(source, take_batch, builder, error);
	size_t depth = 0;
	for (size_t i = 0; i < MAX_WORKERS; i++)
		depth = MAX(depth, builder->workers[i].parents.count);
	*tree = builder->workers[0].tree;
	builder->workers[0].tree = (struct call_tree){ 0 };
	for (struct worker *worker = builder->workers; worker < builder->workers + MAX_WORKERS;
	     worker++) {
		if (result == 0 && !is_too_large(builder, tree, depth) &&
		    !merge_nodes(source->grouping, worker->tree.nodes.items,
		                 worker->tree.nodes.count, tree))
			result = fail_memory(error);
		call_tree_free(&worker->tree);
		free(worker->parents.items);
		free(worker->shortcuts);
		free(worker->hashes.items);
	}
	return builder->is_too_large || is_too_large(builder, tree, depth) ? TOO_MANY_PATHS
	                                                                   : result;
}

int build_whole_tree(const struct tree_source *source, size_t most_nodes, struct call_tree *tree,
                     struct error *error)
{
	return build(source, &(struct builder){ .most_nodes = most_nodes }, tree, error);
}

int build_pruned_tree(const struct tree_source *source, struct call_tree *tree, struct error *error)
{
	const trace_function_list *functions = trace_functions(trace_of(source));
	AUTO_FREE bool *is_off_cpu = calloc(functions->count + 1, sizeof(*is_off_cpu));
	struct path_sketch sketch = { 0 };
	struct builder builder = { .sketch = &sketch,
		                   .folds_siblings = source->part.most_paths != 0,
		                   .is_off_cpu = is_off_cpu,
		                   .most_nodes = SIZE_MAX };

	if (!is_off_cpu)
		return fail_memory(error);
	for (size_t i = 0; i < functions->count; i++)
		is_off_cpu[i] = has_trait(&functions->items[i], TRAIT_OFF_CPU);

	int result = path_sketch_read(&sketch, source, error) < 0
	                     ? -1
	                     : build(source, &builder, tree, error);
	tree->least_time = sketch.least_time;
	path_sketch_free(&sketch);
	return result;
}
