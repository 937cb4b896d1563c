/*
 * Makes an inverted tree straight from the calls. A call lies on as many inverted paths as it has
 * callers, which is too many to sketch them all. So the sketch is of a random sample of the time.
 * The tree's own figures are exact, and show whether the sample has missed a long path.
 */
#include <math.h>

#include "analysis/open_calls.h"
#include "analysis/tree_builder.h"

enum {
	MAX_LEVELS = 1000, /* a deep recursion would take quadratic time */
	/* A path gets callers from half of the least share on, so this many seldom miss one. */
	SAMPLES_PER_LEAST_SHARE = 64,
	MORE_SAMPLES = 16, /* the factor, after a miss */
};

struct worker {
	_Alignas(64) struct open_calls open;

	unsigned short random_state[3];
	double samples_per_ns;
	uint64_t until_sample; /* in ns */
	uint32_t sampled_task; /* plus 1 */

	struct call_tree tree; /* a call counts only at the end of its climb */
	/* By function: all bits once a climb has gone on to its callers. Few functions are long. */
	uint64_t *masks;
};

static void set_rate(const struct tree_job *job, struct worker *worker, uint64_t image_time)
{
	/* For each image, whenever its time grows by the factor e. */
	double samples = SAMPLES_PER_LEAST_SHARE * 100 / fmax(job->source.part.least_share, 1e-9) *
	                 pow(MORE_SAMPLES, job->earlier_tries);

	worker->samples_per_ns = samples / (double)MAX(image_time, 1);
	worker->until_sample = (uint64_t)fmin(
		-log1p(-erand48(worker->random_state)) / worker->samples_per_ns, 1e18);
}

/*
 * The time is divided by the chance that the call had to be sampled. The cells get twice that, so
 * that half of the least share is enough.
 */
static void consider_call(const struct tree_job *job, struct worker *worker,
                          struct sketch_layer *layer, const struct event *exit, uint64_t time)
{
	const struct path_sketch *sketch = &job->sketch;

	if (!is_counted(exit))
		return;
	if (time <= worker->until_sample) {
		worker->until_sample -= time;
		return;
	}

	uint64_t weight =
		(uint64_t)fmin((double)time / -expm1(-(double)time * worker->samples_per_ns), 1e18);
	uint64_t hash = sketch->tasks[exit->task].hash;
	for (uint32_t level = 0; level <= MIN(exit->depth, MAX_LEVELS); level++) {
		hash = path_hash(sketch, hash,
		                 worker->open.calls.items[exit->depth + 1 - level].function);
		layer->cells[cell_of(sketch, hash)] += 2 * weight;
	}
	set_rate(job, worker, *image_time_in(sketch, layer, exit->task) += weight);
}

/* The fast path for the tree of all functions. Returns the first item that it has not handled. */
static const struct event *const *pass_unsampled_calls(struct worker *worker, struct call_list rest)
{
	struct stacked_call *calls = worker->open.calls.items;
	const size_t depth_limit = MAX(worker->open.calls.count, 2) - 2;
	uint64_t until_sample = worker->until_sample;

	for (; rest.begin < rest.end; rest.begin++) {
		const struct event *call = *rest.begin;
		uint64_t time = is_counted(call) ? call->self : 0;

		if (UNLIKELY((size_t)call->depth - 1 >= depth_limit || time > until_sample))
			break;
		calls[call->depth + 1].function = call->function;
		until_sample -= time;
	}
	worker->until_sample = until_sample;
	return rest.begin;
}

static bool sample_calls(struct tree_job *job, unsigned worker_index, struct call_list calls)
{
	struct worker *worker = (struct worker *)job->workers + worker_index;
	struct sketch_layer *layer = path_sketch_layer(&job->sketch, worker_index);

	if (!layer || calls.begin == calls.end)
		return layer != NULL;

	const struct event *call = *calls.begin;
	if (!worker->sampled_task)
		worker->random_state[2] = (unsigned short)worker_index;
	if (worker->sampled_task != call->task + 1) {
		worker->sampled_task = call->task + 1;
		set_rate(job, worker, *image_time_in(&job->sketch, layer, call->task));
	}
	if (job->source.part.function != ALL_FUNCTIONS) {
		while ((call = next_outermost_exit(&worker->open, &job->sketch, &calls)))
			consider_call(job, worker, layer, call, call->total);
		return !worker->open.has_failed;
	}
	while ((calls.begin = pass_unsampled_calls(worker, calls)) < calls.end) {
		call = *calls.begin++;
		if (!open_calls_reach(&worker->open, &job->sketch, call))
			return false;
		worker->open.calls.items[call->depth + 1].function = call->function;
		consider_call(job, worker, layer, call, call->self);
	}
	return true;
}

/* The callers of a short path are folded. Returns NO_NODE when memory runs out. */
static uint32_t climb(const struct tree_job *job, struct worker *worker, const struct event *event)
{
	const struct path_sketch *sketch = &job->sketch;
	struct call_tree *tree = &worker->tree;
	uint64_t hash = sketch->tasks[event->task].hash;
	uint32_t node = call_tree_child(tree, NO_NODE, job->source.images[event->task],
	                                event->start, event->task);

	for (uint32_t level = 0; node && level <= event->depth; level++) {
		uint32_t function = worker->open.calls.items[event->depth + 1 - level].function;

		if (level && !may_be_long(sketch, hash, event->task))
			return call_tree_child(tree, node, FOLDED_CALLS, event->start, event->task);
		if (level > MAX_LEVELS) {
			tree->cut_after = MAX_LEVELS;
			break;
		}
		if (level == 1)
			worker->masks[event->function] = UINT64_MAX;
		node = call_tree_child(tree, node, function, event->start, event->task);
		hash = path_hash(sketch, hash, function);
	}
	return node;
}

/* What the end of a climb depends on: the whole path, or for a short function only the image. */
static inline uint64_t climb_key(const struct stacked_call *calls, const uint64_t *masks,
                                 const struct event *event)
{
	uint64_t mask = masks[event->function];

	return extend_hash((calls[event->depth].hash & mask) | (~calls->hash & ~mask),
	                   event->function);
}

/* The call must be on the stack. Returns NO_NODE when memory runs out. */
static uint32_t find_climb(const struct tree_job *job, struct worker *worker,
                           const struct event *event)
{
	if (!event->depth)
		return climb(job, worker, event);

	uint64_t key = climb_key(worker->open.calls.items, worker->masks, event);
	const struct known_path *known = known_path_for(worker->open.known, key);
	if (known->hash == key)
		return known->node;

	uint32_t node = climb(job, worker, event);
	key = climb_key(worker->open.calls.items, worker->masks, event);
	*known_path_for(worker->open.known, key) = (struct known_path){ key, node };
	return node;
}

/* The fast path for the tree of all functions. Returns the first item that it has not handled. */
static const struct event *const *take_known_climbs(const struct tree_source *source,
                                                    struct worker *worker, struct call_list rest)
{
	struct stacked_call *calls = worker->open.calls.items;
	struct known_path *cache = worker->open.known;
	struct tree_node *nodes = worker->tree.nodes.items;
	const uint64_t *masks = worker->masks;
	const uint32_t *groups = source->groups;
	const size_t depth_limit = MAX(worker->open.calls.count, 2) - 2;
	const bool with_spreads = source->request->with_spreads;

	for (; rest.begin < rest.end; rest.begin++) {
		const struct event *call = *rest.begin;

		if (UNLIKELY((size_t)call->depth - 1 >= depth_limit))
			break;

		uint64_t key = climb_key(calls, masks, call);
		const struct known_path *known = known_path_for(cache, key);
		if (UNLIKELY(known->hash != key))
			break;
		stack_call(calls, groups, call);
		if (LIKELY(call->kind == EVENT_EXIT))
			tree_node_add(&nodes[known->node], call, with_spreads);
	}
	return rest.begin;
}

static bool add_call(const struct tree_job *job, struct worker *worker, const struct event *exit)
{
	uint32_t node = find_climb(job, worker, exit);

	if (node)
		tree_node_add(&worker->tree.nodes.items[node], exit,
		              job->source.request->with_spreads);
	return node != NO_NODE;
}

static bool invert_calls(struct tree_job *job, unsigned worker_index, struct call_list calls)
{
	struct worker *worker = (struct worker *)job->workers + worker_index;
	const struct trace *trace = trace_of(&job->source);
	const struct event *call;

	if (!worker->masks)
		worker->masks = calloc(trace_functions(trace)->count + 1, sizeof(*worker->masks));
	if (!worker->masks || !open_calls_start(&worker->open))
		return false;
	if (job->source.part.function != ALL_FUNCTIONS) {
		while ((call = next_outermost_exit(&worker->open, &job->sketch, &calls)))
			if (!add_call(job, worker, call))
				return false;
		return !worker->open.has_failed;
	}
	while ((calls.begin = take_known_climbs(&job->source, worker, calls)) < calls.end) {
		call = *calls.begin++;
		if (!open_calls_reach(&worker->open, &job->sketch, call))
			return false;
		stack_call(worker->open.calls.items, job->source.groups, call);
		if (call->kind == EVENT_EXIT &&
		    !has_trait(trace_function(trace, call->function), TRAIT_EVENT) &&
		    !add_call(job, worker, call))
			return false;
	}
	return true;
}

static bool merge_worker(struct tree_job *job, void *context)
{
	const struct call_tree *own = &((struct worker *)context)->tree;

	job->tree->cut_after = MAX(job->tree->cut_after, own->cut_after);
	return merge_nodes(&job->source, own->nodes.items, own->nodes.count, job->tree);
}

static void release_worker(void *context)
{
	struct worker *worker = context;

	open_calls_free(&worker->open);
	call_tree_free(&worker->tree);
	free(worker->masks);
}

/* Makes each call count on its whole climb. The images get their times when the tree is linked. */
static void add_up(struct call_tree *tree, bool takes_self)
{
	struct tree_node *nodes = tree->nodes.items;

	for (size_t i = tree->nodes.count; i-- > 1;) {
		struct tree_node *node = &nodes[i], *parent = &nodes[node->parent];

		if (node->parent == NO_NODE)
			continue;
		if (node->first_time < parent->first_time) {
			parent->first_time = node->first_time;
			parent->task = node->task;
		}
		if (parent->parent != NO_NODE)
			statistics_merge(&parent->statistics, &node->statistics);
		if (takes_self)
			node->statistics = as_self_time(node->statistics);
	}
}

/* Returns MISSED_A_PATH if the callers of a long path were folded, 0 if not, or -1. */
static int find_miss(const struct call_tree *tree, double least_share)
{
	const struct tree_node *nodes = tree->nodes.items;
	AUTO_FREE uint64_t *wholes = calloc(tree->nodes.count + 1, sizeof(*wholes));

	if (!wholes)
		return -1;
	for (size_t i = 1; i < tree->nodes.count; i++)
		if (nodes[i].parent != NO_NODE && nodes[nodes[i].parent].parent == NO_NODE)
			wholes[nodes[i].parent] += nodes[i].statistics.total;
	for (size_t i = 1; i < tree->nodes.count; i++) {
		if (nodes[i].parent == NO_NODE)
			continue;
		wholes[i] = wholes[nodes[i].parent];
		if (nodes[i].function == FOLDED_CALLS &&
		    (double)nodes[nodes[i].parent].statistics.total >=
		            (double)wholes[i] * least_share / 100)
			return MISSED_A_PATH;
	}
	return 0;
}

static int finish(struct tree_job *job)
{
	add_up(job->tree, job->source.part.function == ALL_FUNCTIONS);
	return find_miss(job->tree, job->source.part.least_share);
}

const struct tree_builder caller_builder = {
	.worker_size = sizeof(struct worker),
	.survey = sample_calls,
	.build = invert_calls,
	.merge = merge_worker,
	.release = release_worker,
	.finish = finish,
};
