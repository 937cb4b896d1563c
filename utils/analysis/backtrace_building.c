/* Makes the tree of the paths that lead to one function. Only their ends have figures. */
#include "analysis/open_calls.h"
#include "analysis/tree_builder.h"

enum {
	SEEN_BITS = 24
};

struct worker {
	_Alignas(64) struct open_calls open;
	struct call_tree tree;
	/* A bit for the hash of each short path. All workers use that of the first. */
	_Atomic(atomic_uchar *) seen;
};

static bool survey_calls(struct tree_job *job, unsigned worker_index, struct call_list calls)
{
	struct open_calls *open = &((struct worker *)job->workers)[worker_index].open;
	struct sketch_layer *layer = path_sketch_layer(&job->sketch, worker_index);

	for (const struct event *exit;
	     layer && (exit = next_outermost_exit(open, &job->sketch, &calls));) {
		uint64_t time = is_counted(exit) ? exit->total : 0;

		layer->cells[cell_of(&job->sketch, open->calls.items[exit->depth + 1].hash)] +=
			time;
		*image_time_in(&job->sketch, layer, exit->task) += time;
	}
	return layer && !open->has_failed;
}

static atomic_uchar *seen_paths(struct worker *first)
{
	atomic_uchar *none = NULL, *own = first->seen ? NULL : calloc(1 << SEEN_BITS >> 3, 1);

	if (!atomic_compare_exchange_strong(&first->seen, &none, own))
		free(own);
	return first->seen;
}

/* Paths may share a bit, so this counts too few, if anything. */
static bool count_short_path(struct tree_job *job, struct call_tree *tree, uint32_t image,
                             uint64_t hash, const struct event *exit)
{
	atomic_uchar *seen = seen_paths(job->workers);
	size_t bit = hash >> (64 - SEEN_BITS);
	uint32_t node = call_tree_child(tree, image, FOLDED_CALLS, exit->start, exit->task);

	if (!seen || !node)
		return false;
	tree->nodes.items[node].statistics.calls +=
		!(atomic_fetch_or(&seen[bit / 8], 1 << bit % 8) >> bit % 8 & 1);
	return true;
}

/* A short path gets NO_NODE. False when memory runs out. */
static bool find_path(struct tree_job *job, struct worker *worker, const struct event *exit,
                      struct known_path *path)
{
	const struct stacked_call *call = worker->open.calls.items + 1, *last = call + exit->depth;
	uint32_t node = call_tree_child(&worker->tree, NO_NODE, job->source.images[exit->task],
	                                exit->start, exit->task);

	*path = (struct known_path){ last->hash, NO_NODE };
	if (node && !may_be_long(&job->sketch, last->hash, exit->task))
		return count_short_path(job, &worker->tree, node, last->hash, exit);
	for (; node && call <= last; call++)
		node = call_tree_child(&worker->tree, node, call->function, exit->start,
		                       exit->task);
	return (path->node = node) != NO_NODE;
}

static bool build_calls(struct tree_job *job, unsigned worker_index, struct call_list calls)
{
	struct worker *worker = (struct worker *)job->workers + worker_index;

	if (!open_calls_start(&worker->open))
		return false;
	for (const struct event *exit;
	     (exit = next_outermost_exit(&worker->open, &job->sketch, &calls));) {
		uint64_t hash = worker->open.calls.items[exit->depth + 1].hash;
		struct known_path *path = known_path_for(worker->open.known, hash);

		if (path->hash != hash && !find_path(job, worker, exit, path))
			return false;
		if (path->node)
			tree_node_add(&worker->tree.nodes.items[path->node], exit, false);
	}
	return !worker->open.has_failed;
}

static bool merge_worker(struct tree_job *job, void *context)
{
	const struct call_tree *own = &((struct worker *)context)->tree;

	return merge_nodes(&job->source, own->nodes.items, own->nodes.count, job->tree);
}

static void release_worker(void *context)
{
	struct worker *worker = context;

	open_calls_free(&worker->open);
	call_tree_free(&worker->tree);
	free(worker->seen);
}

const struct tree_builder backtrace_builder = {
	.worker_size = sizeof(struct worker),
	.survey = survey_calls,
	.build = build_calls,
	.merge = merge_worker,
	.release = release_worker,
};
