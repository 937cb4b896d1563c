/* Makes the call tree of a view: from its summary, or from the calls, on all cores. */
#include "analysis/call_tree.h"
#include "analysis/grouping.h"
#include "analysis/hook_cost.h"
#include "analysis/summary.h"
#include "base/parallel.h"

enum {
	SHORTCUT_BITS = 13,
};

/* A cache entry for a recently found child. Its key has the function's own id, not its group's. */
struct shortcut {
	uint64_t key;
	uint32_t child;
};

struct worker {
	_Alignas(64) struct call_tree tree;
	ARRAY(uint32_t) parents; /* by depth: the image's node, and then those of the open calls */
	struct shortcut *shortcuts;
};

struct builder {
	const struct grouping *grouping;
	bool with_spreads;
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
	parents[1] = call_tree_child(&worker->tree, parents[0],
	                             group_of(builder->grouping, entry->function), entry->start,
	                             entry->task);

	uint64_t key = key_of(parents[0], entry->function);
	*shortcut_for(worker->shortcuts, parents[0], entry->function) =
		(struct shortcut){ key, parents[1] };
	return parents[1] != NO_NODE;
}

static inline void add_call(struct tree_node *node, const struct event *exit, bool with_spreads)
{
	if (UNLIKELY(exit->start < node->first_time)) {
		node->first_time = exit->start;
		node->task = exit->task;
	}
	statistics_add(&node->statistics, exit, true, with_spreads);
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
	add_call(&worker->tree.nodes.items[worker->parents.items[event->depth + 1]], event,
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
			add_call(&nodes[node], event, with_spreads);
			node = parents[depth];
			continue;
		}

		const struct shortcut *shortcut = shortcut_for(shortcuts, node, event->function);
		if (UNLIKELY(event->kind != EVENT_ENTRY ||
		             shortcut->key != key_of(node, event->function)))
			break;
		node = parents[depth + 1] = shortcut->child;
	}
	return event;
}

static bool take_batch(void *context, unsigned worker_index, const struct batch *batch)
{
	struct builder *builder = context;
	struct worker *worker = &builder->workers[worker_index];

	if (!worker->shortcuts &&
	    (!ARRAY_EXTEND(&worker->tree.nodes, 1) ||
	     !(worker->shortcuts = calloc(1 << SHORTCUT_BITS, sizeof(*worker->shortcuts)))))
		return false;
	for (const struct event *event = batch->begin;; event++) {
		event = take_plain_events(worker, event, batch->end, builder->with_spreads);
		if (event == batch->end)
			return true;
		if (!take_event(builder, worker, event))
			return false;
	}
}

/*
 * Nodes from a summary must be validated. They may also use another function of a group than this
 * command does, so they are grouped again.
 */
static bool merge_nodes(const struct grouping *grouping, const struct tree_node *nodes,
                        size_t count, struct call_tree *into)
{
	const struct trace *trace = view_trace(grouping->view);
	AUTO_FREE uint32_t *places = calloc(count + 1, sizeof(*places));

	for (size_t i = 1; places && i < count; i++) {
		struct tree_node node = nodes[i];

		if (node.parent >= i || node.task >= trace_tasks(trace)->count ||
		    (node.parent != NO_NODE && node.function >= trace_functions(trace)->count))
			return false;
		if (node.parent != NO_NODE)
			node.function = group_of(grouping, node.function);
		if (!(places[i] = call_tree_merge(into, places[node.parent], &node)))
			return false;
	}
	return places != NULL;
}

static int build(const struct grouping *grouping, const struct analysis_request *request,
                 struct call_tree *tree, struct error *error)
{
	struct builder builder = { .grouping = grouping, .with_spreads = request->with_spreads };
	int result = (request->compensates ? read_compensated : read_in_parallel)(
		grouping->view, take_batch, &builder, error);

	*tree = builder.workers[0].tree;
	builder.workers[0].tree = (struct call_tree){ 0 };
	for (struct worker *worker = builder.workers; worker < builder.workers + MAX_WORKERS;
	     worker++) {
		if (result == 0 && !merge_nodes(grouping, worker->tree.nodes.items,
		                                worker->tree.nodes.count, tree))
			result = fail_memory(error);
		call_tree_free(&worker->tree);
		free(worker->parents.items);
		free(worker->shortcuts);
	}
	return result;
}

static bool load(const struct summary *summary, const struct grouping *grouping,
                 struct call_tree *tree)
{
	size_t count = 0;
	AUTO_FREE struct tree_node *nodes = summary_load(summary, &count);

	if (nodes && merge_nodes(grouping, nodes, count, tree))
		return true;
	call_tree_free(tree);
	return false;
}

static int load_or_build(struct view *view, const struct analysis_request *request,
                         struct call_tree *tree, struct error *error)
{
	struct grouping grouping;
	struct summary summary;
	int result = grouping_init(&grouping, view, request->by) ? 0 : fail_memory(error);

	*tree = (struct call_tree){ 0 };
	summary_open(&summary, view, "tree", request, sizeof(struct tree_node));
	if (result == 0 && !load(&summary, &grouping, tree) &&
	    (result = build(&grouping, request, tree, error)) == 0)
		summary_keep(&summary, tree->nodes.items, tree->nodes.count);
	summary_close(&summary);
	grouping_free(&grouping);
	return result;
}

int call_tree_read(struct view *view, const struct analysis_request *request,
                   struct call_tree *tree, struct error *error)
{
	if (load_or_build(view, request, tree, error) < 0)
		return -1;
	return call_tree_link(tree) ? 0 : fail_memory(error);
}

int call_tree_read_in_order(struct view *view, struct call_tree *tree, struct error *error)
{
	if (load_or_build(view, &(struct analysis_request){ 0 }, tree, error) < 0)
		return -1;
	return call_tree_sort_and_link(tree) ? 0 : fail_memory(error);
}
