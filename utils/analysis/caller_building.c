/*
 * Makes an inverted tree straight from the calls. A call lies on as many inverted paths as it has
 * callers, which is too many to sketch them all. So the sketch is of a random sample of the time.
 * The tree's own figures are exact, and show whether the sample has missed a long path.
 */
#include <math.h>

#include "analysis/tree_building.h"

enum {
	MAX_LEVELS = 1000, /* a deep recursion would take quadratic time */
	CACHE_BITS = 15,
	/* A path gets callers from half of the least share on, so this many seldom miss one. */
	SAMPLES_PER_LEAST_SHARE = 64,
	MORE_SAMPLES = 16, /* the factor, after a miss */
};

struct open_call {
	uint64_t hash; /* of the functions' ids, from the outermost call down */
	uint32_t function;
};

/* The node at which the climb from a call path ends. */
struct cached_climb {
	uint64_t hash;
	uint32_t node;
};

struct worker {
	_Alignas(64) ARRAY(struct open_call) calls; /* by depth, plus 1 */
	uint32_t open_roots;                        /* calls of the part's function */

	unsigned short random_state[3];
	double samples_per_ns;
	uint64_t until_sample; /* in ns */

	struct call_tree tree; /* a call counts only at the end of its climb */
	struct cached_climb *cache;
};

struct inverter {
	const struct tree_source *source;
	struct path_sketch sketch;
	double samples; /* for each image, whenever its time grows by the factor e */
	struct worker workers[MAX_WORKERS];
};

static bool make_room(const struct inverter *inverter, struct worker *worker,
                      const struct event *event)
{
	if (!ARRAY_EXTEND(&worker->calls, (size_t)event->depth + 2))
		return false;
	worker->calls.items->hash = image_hash(&inverter->sketch, event->task);
	return true;
}

static inline bool needs_room(const struct worker *worker, const struct event *event)
{
	return !event->depth || (size_t)event->depth + 2 > worker->calls.count;
}

/* Whether the event is of a call that the tree starts from. It must see each entry and exit. */
static inline bool is_of_root(const struct inverter *inverter, struct worker *worker,
                              const struct event *event)
{
	const struct tree_source *source = inverter->source;

	if (source->part.function == ALL_FUNCTIONS)
		return true;
	if (group_of(source->grouping, event->function) != source->part.function)
		return false;
	return event->kind == EVENT_ENTRY ? !worker->open_roots++ : !--worker->open_roots;
}

static void set_rate(const struct inverter *inverter, struct worker *worker, uint64_t image_time)
{
	worker->samples_per_ns = inverter->samples / (double)MAX(image_time, 1);
	worker->until_sample = (uint64_t)fmin(
		-log1p(-erand48(worker->random_state)) / worker->samples_per_ns, 1e18);
}

/* The time is divided by the chance that the call had to be sampled. */
static void take_sample(const struct inverter *inverter, struct worker *worker,
                        struct sketch_layer *layer, const struct event *exit, double time)
{
	const struct path_sketch *sketch = &inverter->sketch;
	uint64_t weight = (uint64_t)fmin(time / -expm1(-time * worker->samples_per_ns), 1e18);
	uint64_t *image_time = &layer->image_times[sketch->first_tasks[exit->task]];
	uint64_t hash = image_hash(sketch, exit->task);

	for (uint32_t level = 0; level <= MIN(exit->depth, MAX_LEVELS); level++) {
		hash = path_hash(sketch, hash,
		                 worker->calls.items[exit->depth + 1 - level].function);
		layer->cells[cell_of(sketch, hash)] += weight;
	}
	set_rate(inverter, worker, *image_time += weight);
}

/* The fast path for the tree of all functions. Returns the first event that it has not handled. */
static const struct event *pass_unsampled_events(struct worker *worker, const struct event *event,
                                                 const struct event *end)
{
	struct open_call *calls = worker->calls.items;
	const size_t depth_limit = MAX(worker->calls.count, 2) - 2;
	uint64_t until_sample = worker->until_sample;

	for (; event < end; event++) {
		uint64_t is_exit = form_of(event), time = event->self & -is_exit;

		if (UNLIKELY(is_exit > 1 || (size_t)event->depth - 1 >= depth_limit ||
		             time > until_sample))
			break;
		calls[event->depth + 1].function = event->function;
		until_sample -= time;
	}
	worker->until_sample = until_sample;
	return event;
}

static bool sample_batch(void *context, unsigned worker_index, const struct batch *batch)
{
	struct inverter *inverter = context;
	struct worker *worker = &inverter->workers[worker_index];
	struct sketch_layer *layer =
		path_sketch_layer(&inverter->sketch, inverter->source, worker_index);
	const bool takes_self = inverter->source->part.function == ALL_FUNCTIONS;

	for (const struct event *event = batch->begin; layer && event < batch->end; event++) {
		if (takes_self &&
		    (event = pass_unsampled_events(worker, event, batch->end)) == batch->end)
			break;
		if (UNLIKELY(event->kind == EVENT_GAP))
			continue;
		if (UNLIKELY(needs_room(worker, event))) {
			if (!make_room(inverter, worker, event))
				return false;
			set_rate(inverter, worker,
			         layer->image_times[inverter->sketch.first_tasks[event->task]]);
		}
		worker->calls.items[event->depth + 1].function = event->function;
		if (!is_of_root(inverter, worker, event))
			continue;

		uint64_t time = (takes_self ? event->self : event->total) & counted_mask(event);
		if (time > worker->until_sample)
			take_sample(inverter, worker, layer, event, (double)time);
		else
			worker->until_sample -= time;
	}
	return layer != NULL;
}

/* The callers of a short path are folded. Returns NO_NODE when memory runs out. */
static uint32_t climb(const struct inverter *inverter, struct worker *worker,
                      const struct event *exit)
{
	const struct path_sketch *sketch = &inverter->sketch;
	struct call_tree *tree = &worker->tree;
	uint64_t hash = image_hash(sketch, exit->task);
	uint32_t node = call_tree_child(
		tree, NO_NODE, trace_task(trace_of(inverter->source), exit->task)->record.image,
		exit->start, exit->task);

	for (uint32_t level = 0; node && level <= exit->depth; level++) {
		uint32_t function = worker->calls.items[exit->depth + 1 - level].function;

		if (level && !may_be_long(sketch, hash, exit->task))
			return call_tree_child(tree, node, FOLDED_CALLS, exit->start, exit->task);
		if (level > MAX_LEVELS) {
			tree->cut_after = MAX_LEVELS;
			break;
		}
		node = call_tree_child(tree, node, group_of(inverter->source->grouping, function),
		                       exit->start, exit->task);
		hash = path_hash(sketch, hash, function);
	}
	return node;
}

static bool invert_batch(void *context, unsigned worker_index, const struct batch *batch)
{
	struct inverter *inverter = context;
	struct worker *worker = &inverter->workers[worker_index];
	const bool with_spreads = inverter->source->request->with_spreads;

	if (!worker->cache && !(worker->cache = calloc(1 << CACHE_BITS, sizeof(*worker->cache))))
		return false;
	for (const struct event *event = batch->begin; event < batch->end; event++) {
		if (UNLIKELY(event->kind == EVENT_GAP))
			continue;
		if (UNLIKELY(needs_room(worker, event)) && !make_room(inverter, worker, event))
			return false;

		struct open_call *caller = &worker->calls.items[event->depth];
		uint64_t hash = extend_hash(caller->hash, event->function);
		caller[1] = (struct open_call){ hash, event->function };
		if (!is_of_root(inverter, worker, event) || event->kind == EVENT_ENTRY)
			continue;

		struct cached_climb *cached = &worker->cache[hash >> (64 - CACHE_BITS)];
		if (UNLIKELY(cached->hash != hash || !cached->node)) {
			if (has_trait(trace_function(trace_of(inverter->source), event->function),
			              TRAIT_EVENT))
				continue;
			*cached = (struct cached_climb){ hash, climb(inverter, worker, event) };
			if (!cached->node)
				return false;
		}
		tree_node_add(&worker->tree.nodes.items[cached->node], event, with_spreads);
	}
	return true;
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

/* Returns 1 if the callers of a long path were folded, 0 if not, or -1. */
static int find_miss(const struct call_tree *tree, double least_share, struct error *error)
{
	const struct tree_node *nodes = tree->nodes.items;
	AUTO_FREE uint64_t *wholes = calloc(tree->nodes.count + 1, sizeof(*wholes));

	if (!wholes)
		return fail_memory(error);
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
			return 1;
	}
	return 0;
}

static int invert(struct inverter *inverter, struct call_tree *tree, struct error *error)
{
	const struct tree_source *source = inverter->source;

	if (!path_sketch_init(&inverter->sketch, source))
		return fail_memory(error);
	inverter->sketch.least_share /= 2;
	if (source->part.least_share > 0 &&
	    tree_source_read(source, sample_batch, inverter, error) < 0)
		return -1;
	if (!path_sketch_add_up(&inverter->sketch, source))
		return fail_memory(error);
	if (tree_source_read(source, invert_batch, inverter, error) < 0)
		return -1;
	for (size_t i = 0; i < MAX_WORKERS; i++) {
		struct call_tree *own = &inverter->workers[i].tree;

		if (!merge_nodes(source->grouping, own->nodes.items, own->nodes.count, tree))
			return fail_memory(error);
		tree->cut_after = MAX(tree->cut_after, own->cut_after);
		call_tree_free(own);
	}
	add_up(tree, source->part.function == ALL_FUNCTIONS);
	return find_miss(tree, source->part.least_share, error);
}

int build_inverted_tree(const struct tree_source *source, struct call_tree *tree,
                        struct error *error)
{
	double samples = SAMPLES_PER_LEAST_SHARE * 100 / fmax(source->part.least_share, 1e-9);
	int result = 1;

	/* With enough samples every call is one, so only a damaged trace reaches the limit. */
	for (int tries = 0; result == 1 && tries < 16; tries++) {
		struct inverter inverter = { .source = source, .samples = samples };

		call_tree_free(tree);
		for (size_t i = 0; i < MAX_WORKERS; i++)
			inverter.workers[i].random_state[2] = (unsigned short)i;
		result = invert(&inverter, tree, error);
		path_sketch_free(&inverter.sketch);
		for (size_t i = 0; i < MAX_WORKERS; i++) {
			free(inverter.workers[i].calls.items);
			free(inverter.workers[i].cache);
			call_tree_free(&inverter.workers[i].tree);
		}
		samples *= MORE_SAMPLES;
	}
	return MIN(result, 0);
}
